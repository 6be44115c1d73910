find_package(nlohmann_json CONFIG REQUIRED)

add_executable(bench_driver driver.cc)
target_link_libraries(bench_driver PRIVATE gradport_client nlohmann_json::nlohmann_json)

add_executable(bench_read plain_read.cc)
target_link_libraries(bench_read PRIVATE gradport_device nlohmann_json::nlohmann_json)

add_executable(bench_service service_driver.cc)
target_link_libraries(bench_service PRIVATE gradport_client gradport_grpc
  nlohmann_json::nlohmann_json)
