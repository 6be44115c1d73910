// The change of variables in which the sampler moves.
#pragma once

#include "core/inference/sampling/target.h"

namespace gradport::sampling {

// A matrix L for which x = L z should make z a standard normal. The inverse of the mass matrix is L
// L'. L stretches a few orthonormal directions, and then scales each element.
struct Metric {
  Vector scale;
  Matrix directions;  // One a column. A diagonal metric has none.
  Vector stretch;     // Each direction is stretched by 1 plus this.

  // x += step * L * momentum
  void Move(double step, const Vector& momentum, Vector& x) const {
    x += step * scale.cwiseProduct(momentum);
    for (int64_t k = 0; k < stretch.size(); ++k) {
      const auto direction = directions.col(k);
      x += step * stretch[k] * direction.dot(momentum) * scale.cwiseProduct(direction);
    }
  }

  // force = L' * gradient
  void Pull(const Vector& gradient, Vector& force) const {
    force = scale.cwiseProduct(gradient);
    for (int64_t k = 0; k < stretch.size(); ++k) {
      force += stretch[k] * directions.col(k).dot(force) * directions.col(k);
    }
  }

  double LogDeterminant() const {
    return scale.array().log().sum() + stretch.array().log1p().sum();
  }

  void Fields(auto& archive) { archive(scale, directions, stretch); }
};

// Returns a metric with that diagonal `scale`, and with the directions in which the scaled draws
// still spread much more, or much less, than their gradients. Both matrices have a column for each
// draw.
Metric LowRankMetric(Vector scale, Matrix draws, Matrix gradients);

}  // namespace gradport::sampling
