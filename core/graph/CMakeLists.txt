gradport_library(graph gradport_base absl::flat_hash_map absl::flat_hash_set absl::function_ref
  absl::node_hash_map absl::str_format)
