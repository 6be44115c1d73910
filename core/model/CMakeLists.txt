gradport_library(model gradport_language gradport_autodiff gradport_runtime
  absl::flat_hash_map absl::flat_hash_set)
