gradport_library(client Eigen3::Eigen absl::statusor absl::strings absl::span)
target_include_directories(gradport_client PUBLIC include)
target_link_libraries(gradport_client PRIVATE gradport_grpc)
