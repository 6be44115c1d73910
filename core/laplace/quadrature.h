// Adaptive Gauss-Hermite quadrature, where each group has one scalar effect.
#pragma once

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/laplace/structure.h"

namespace gradport::laplace {

inline constexpr int kMostNodes = 200;

// Returns what quadrature adds to Laplace's approximation, as a function of the effects at their
// modes. Throws GraphError if some row reads several effects, so that Structure::shares is empty.
Value QuadratureCorrection(const Structure& structure, absl::Span<const Value> effects, int nodes);

}  // namespace gradport::laplace
