find_library(CSV_LIBRARY csv REQUIRED)

gradport_library(files gradport_client nlohmann_json::nlohmann_json ${CSV_LIBRARY} absl::flat_hash_map)
