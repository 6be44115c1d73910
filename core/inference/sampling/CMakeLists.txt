gradport_library(sampling gradport_inference gradport_predictive)
# Most of a file's time would go into Eigen's headers. Only low_rank.cc needs its factorisations.
set_target_properties(gradport_sampling PROPERTIES
  UNITY_BUILD ${GRADPORT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(low_rank.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
