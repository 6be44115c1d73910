#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/inference/objective.h"

namespace gradport::inference {

// The range of the flat vector that belongs to one <unit_vector>.
struct Sphere {
  int64_t offset = 0;
  int64_t size = 0;
};

// The function that a fit minimises: the target or its negative, plus a penalty for each sphere.
// The length of an unconstrained unit vector does not affect the target, which would make every
// Hessian singular. The penalty holds that length at 1, and changes nothing in natural units.
class Loss final : public Objective {
 public:
  // `target` must outlive this.
  Loss(const Objective& target, bool minimize, std::vector<Sphere> spheres)
      : target_(target), sign_(minimize ? 1 : -1), spheres_(std::move(spheres)) {}

  absl::StatusOr<Point> Evaluate(const Vector& x) const final;
  absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const final;
  bool has_exact_hessian() const final { return target_.has_exact_hessian(); }
  double epsilon() const final { return target_.epsilon(); }

  // Converts a value of the loss to one of the target. That is exact once the penalties are zero.
  double ToTarget(double loss) const { return sign_ * loss; }

 private:
  const Objective& target_;
  const double sign_;
  const std::vector<Sphere> spheres_;
};

}  // namespace gradport::inference
