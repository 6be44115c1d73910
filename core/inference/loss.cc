#include "core/inference/loss.h"

#include "core/base/status.h"

namespace gradport::inference {

absl::StatusOr<Point> Loss::Evaluate(const Vector& x) const {
  GP_ASSIGN_OR_RETURN(Point point, target_.Evaluate(x));
  if (point.failed()) return point;
  point.value *= sign_;
  point.gradient *= sign_;
  for (const auto& [offset, size] : spheres_) {
    const auto u = x.segment(offset, size);
    const double excess = u.squaredNorm() - 1;
    point.value += excess * excess / 2;
    point.gradient.segment(offset, size) += 2 * excess * u;
  }
  return point;
}

absl::StatusOr<Vector> Loss::HessianTimes(const Vector& x, const Vector& direction) const {
  GP_ASSIGN_OR_RETURN(Vector product, target_.HessianTimes(x, direction));
  product *= sign_;
  for (const auto& [offset, size] : spheres_) {
    const auto u = x.segment(offset, size);
    const auto along = direction.segment(offset, size);
    product.segment(offset, size) += 2 * (u.squaredNorm() - 1) * along + 4 * u.dot(along) * u;
  }
  return product;
}

}  // namespace gradport::inference
