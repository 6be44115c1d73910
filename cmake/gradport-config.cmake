# find_package(gradport) gives the target gradport::client.
include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(Eigen3 CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/find_protobuf.cmake)
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/gradport-targets.cmake)
