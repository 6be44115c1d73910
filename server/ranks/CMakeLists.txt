find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  message(STATUS "There is no MPI, so gradport-server-mpi is left out")
  return()
endif()

gradport_library(ranks gradport_shards gradport_tenants protobuf::libprotobuf absl::cleanup)
gradport_protos(gradport_ranks cpp ${PROJECT_SOURCE_DIR} server/ranks/ranks.proto)
target_link_libraries(gradport_ranks PRIVATE MPI::MPI_C)
target_compile_definitions(gradport_ranks PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

add_executable(gradport-server-mpi main/main.cc)
target_link_libraries(gradport-server-mpi PRIVATE gradport_ranks gradport_serve)
