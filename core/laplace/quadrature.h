// Adaptive Gauss-Hermite quadrature, where each group has one scalar effect.
#pragma once

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/laplace/structure.h"

namespace gradport::laplace {

inline constexpr int kMostNodes = 200;

// What the rule adds to Laplace's approximation, with the effects at their modes. Throws GraphError
// if the structure has no shares.
Value QuadratureCorrection(const Structure& structure, absl::Span<const Value> effects, int nodes);

}  // namespace gradport::laplace
