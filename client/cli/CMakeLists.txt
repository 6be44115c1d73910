find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_subdirectory(files)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(gradport ${sources})
target_compile_definitions(gradport PRIVATE GRADPORT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gradport PRIVATE gradport_files CLI11::CLI11 absl::str_format absl::time
  ZLIB::ZLIB $<TARGET_NAME_IF_EXISTS:absl::log_initialize>)
# Flags are parsed once, and optimising that takes longer than building the rest.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
