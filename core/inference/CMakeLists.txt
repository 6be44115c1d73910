find_path(LBFGSPP LBFGS.h REQUIRED)
find_library(SODIUM sodium REQUIRED)

gradport_library(inference gradport_model Eigen3::Eigen ${SODIUM})
target_include_directories(gradport_inference SYSTEM PRIVATE ${LBFGSPP})
# Most of a file's time would go into Eigen's templates.
set_target_properties(gradport_inference PROPERTIES
  UNITY_BUILD ${GRADPORT_UNITY} UNITY_BUILD_BATCH_SIZE 0)

gradport_subfolders()
