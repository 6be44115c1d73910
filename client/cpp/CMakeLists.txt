find_path(UTFCPP utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

gradport_library(client Eigen3::Eigen absl::statusor absl::strings absl::span)
target_include_directories(gradport_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(gradport_client PUBLIC cxx_std_20)
target_link_libraries(gradport_client PRIVATE gradport_grpc)
target_include_directories(gradport_client SYSTEM PRIVATE ${UTFCPP})
