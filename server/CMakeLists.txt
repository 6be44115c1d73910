find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_library(SQLITECPP SQLiteCpp REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(SODIUM sodium REQUIRED)
find_path(GRPC_PROTOS grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED
  PATHS ${CMAKE_SYSTEM_PREFIX_PATH})

add_library(gradport_health STATIC)
gradport_protos(gradport_health cpp ${GRPC_PROTOS} grpc/health/v1/health.proto)
gradport_protos(gradport_health grpc ${GRPC_PROTOS} grpc/health/v1/health.proto)
target_link_libraries(gradport_health PUBLIC protobuf::libprotobuf gRPC::grpc++)

gradport_library(server gradport_fit gradport_model gradport_grpc gradport_health gRPC::grpc++_reflection
  spdlog::spdlog ${SODIUM} absl::synchronization absl::time ${SQLITECPP} SQLite::SQLite3 nlohmann_json::nlohmann_json
  OpenSSL::Crypto prometheus-cpp::pull)
# These use the server's parts, and the server starts them, so they are one library.
file(GLOB parts CONFIGURE_DEPENDS access/*.cc jobs/*.cc)
target_sources(gradport_server PRIVATE ${parts})
set_source_files_properties(info.cc jobs/runner.cc PROPERTIES
  COMPILE_DEFINITIONS GRADPORT_VERSION="${PROJECT_VERSION}")

add_executable(gradport-server main/flags.cc main/main.cc main/program_folder.cc)
target_link_libraries(gradport-server PRIVATE gradport_server CLI11::CLI11)
