// Eigen's sparse Cholesky factorisation, for any pattern.
#pragma once

#include <memory>

#include "core/cholesky/solver.h"

namespace gradport::cholesky {

// The most multiplications in one factorisation. Nothing can interrupt it, and this many take
// seconds.
inline constexpr double kMostHostWork = 1e10;

// Returns null if the Cholesky factor would fill in so far that it exceeds that limit.
std::shared_ptr<const Solver> HostSolverFor(const Pattern& pattern);

}  // namespace gradport::cholesky
