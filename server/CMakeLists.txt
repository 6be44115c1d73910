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

add_compile_definitions(GRADPORT_VERSION="${PROJECT_VERSION}"
  GRADPORT_GRPC_MINOR=${gRPC_VERSION_MINOR})
gradport_subfolders()
