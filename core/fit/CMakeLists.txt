find_path(LBFGSPP LBFGS.h REQUIRED)

gradport_library(fit Eigen3::Eigen absl::statusor)
target_include_directories(gradport_fit SYSTEM PRIVATE ${LBFGSPP})
