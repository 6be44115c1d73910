gradport_library(server_base gradport_base protobuf::libprotobuf gRPC::gpr ${SODIUM} absl::time
  spdlog::spdlog nlohmann_json::nlohmann_json)
target_link_libraries(gradport_server_base PRIVATE $<TARGET_NAME_IF_EXISTS:absl::log_globals>
  $<TARGET_NAME_IF_EXISTS:absl::log_initialize>)
