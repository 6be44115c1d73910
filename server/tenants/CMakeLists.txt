gradport_library(tenants gradport_model absl::time)
target_link_libraries(gradport_tenants PRIVATE nlohmann_json::nlohmann_json)
