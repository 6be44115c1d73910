#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/inference/results/effects.h"

namespace gradport::inference {

// Solves `times(x) = right` by conjugate gradients, to a relative `tolerance` in the residual.
// Returns nothing if the matrix is not positive definite, or if a few hundred products are not
// enough.
inline absl::StatusOr<std::optional<Vector>> SolveByProducts(const LinearMap& times,
                                                             const Vector& right,
                                                             double tolerance) {
  constexpr int kMostProducts = 300;
  Vector x = Vector::Zero(right.size());
  Vector residual = right;
  Vector direction = right;
  for (int products = 0; products < kMostProducts; ++products) {
    if (residual.norm() <= tolerance * right.norm()) return x;
    GP_ASSIGN_OR_RETURN(const Vector product, times(direction));
    const double before = residual.squaredNorm();
    const double curvature = direction.dot(product);
    if (!(curvature > 0)) break;
    x += before / curvature * direction;
    residual -= before / curvature * product;
    direction = residual + residual.squaredNorm() / before * direction;
  }
  return std::nullopt;
}

}  // namespace gradport::inference
