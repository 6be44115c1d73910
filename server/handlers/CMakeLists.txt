gradport_library(handlers gradport_access gradport_formula gradport_wire gradport_grpc gradport_health
  absl::synchronization)
