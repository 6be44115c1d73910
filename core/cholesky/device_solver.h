// Carries out an Elimination on the device.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/cholesky/elimination.h"
#include "core/cholesky/solver.h"

namespace gradport::cholesky {

absl::StatusOr<std::shared_ptr<const Solver>> DeviceSolverFor(Device& device,
                                                              const Pattern& pattern,
                                                              const Elimination& elimination,
                                                              const PlanOptions& options);

}  // namespace gradport::cholesky
