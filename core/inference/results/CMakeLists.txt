gradport_library(results gradport_inference gradport_cholesky)
# Most of a file's time would go into Eigen's templates.
set_target_properties(gradport_results PROPERTIES
  UNITY_BUILD ${GRADPORT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
