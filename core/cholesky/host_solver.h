// Eigen's sparse Cholesky factorisation, for any pattern.
#pragma once

#include <memory>

#include "core/cholesky/solver.h"

namespace gradport::cholesky {

// The multiplications of one factorisation. Nothing can interrupt it, and these take seconds.
inline constexpr double kMostHostWork = 1e10;

// Null if the factor would fill in so far that it takes more.
std::shared_ptr<const Solver> HostSolverFor(const Pattern& pattern);

}  // namespace gradport::cholesky
