find_library(CSV_LIBRARY csv REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)

gradport_library(files gradport_client nlohmann_json::nlohmann_json ${CSV_LIBRARY} ${RE2_LIBRARY}
  absl::flat_hash_map)
target_include_directories(gradport_files SYSTEM PRIVATE ${UTFCPP})

set_source_files_properties(parquet.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(GRADPORT_PYARROW)
  # The package has its libraries only under their versioned names.
  file(GLOB arrow ${GRADPORT_PYARROW}/libparquet.so.* ${GRADPORT_PYARROW}/libarrow.so.*)
  if(NOT arrow)
    message(FATAL_ERROR "${GRADPORT_PYARROW} is not the folder of pyarrow as pip installs it")
  endif()
  target_link_libraries(gradport_files PRIVATE ${arrow})
  set_source_files_properties(parquet.cc PROPERTIES
    COMPILE_DEFINITIONS GRADPORT_PARQUET COMPILE_OPTIONS "-isystem;${GRADPORT_PYARROW}/include")
endif()
