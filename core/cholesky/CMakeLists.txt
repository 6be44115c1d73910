gradport_library(cholesky gradport_runtime)
target_link_libraries(gradport_cholesky PRIVATE Eigen3::Eigen)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS elimination.cl)
file(READ elimination.cl text)
file(CONFIGURE OUTPUT elimination.inc CONTENT "R\"opencl(@text@)opencl\"\n" @ONLY)
target_include_directories(gradport_cholesky SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
