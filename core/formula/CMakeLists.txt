gradport_library(formula gradport_language absl::flat_hash_map absl::flat_hash_set)
# Its files are short, and most of their time would go into the same headers.
set_target_properties(gradport_formula PROPERTIES
  UNITY_BUILD ${GRADPORT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
