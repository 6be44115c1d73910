gradport_library(reference gradport_graph)
target_link_libraries(gradport_reference PRIVATE Eigen3::Eigen)
