add_library(gradport_serve STATIC flags.cc program_folder.cc serve.cc server.cc)
target_link_libraries(gradport_serve PUBLIC gradport_handlers gradport_jobs
  gRPC::grpc++_reflection CLI11::CLI11)

add_executable(gradport-server main.cc)
target_link_libraries(gradport-server PRIVATE gradport_serve)
