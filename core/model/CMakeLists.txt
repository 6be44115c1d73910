gradport_library(model gradport_language gradport_laplace
  absl::flat_hash_map absl::flat_hash_set)
