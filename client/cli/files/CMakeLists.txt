find_library(CSV_LIBRARY csv REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_package(utf8cpp CONFIG REQUIRED)

gradport_library(files gradport_client nlohmann_json::nlohmann_json ${CSV_LIBRARY} ${RE2_LIBRARY}
  utf8cpp absl::flat_hash_map)
