gradport_library(laplace gradport_autodiff gradport_cholesky absl::flat_hash_map
  absl::flat_hash_set)
