// Host versions of the nodes of core/graph/linear_algebra.h, on row-major elements.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "core/graph/graph.h"

namespace gradport::reference {

using Reals = Eigen::ArrayXd;
using Integers = Eigen::Array<int64_t, Eigen::Dynamic, 1>;

Reals ComputeScan(Value node, const Reals& a, Reals b);
Integers ComputeScan(Value node, const Integers& a, Integers b);
Reals ComputeCholesky(Value node, const Reals& a);
Reals ComputeSolve(Value node, const Reals& lower, Reals b);

}  // namespace gradport::reference
