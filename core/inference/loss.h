#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/inference/objective.h"

namespace gradport::inference {

// A run of the flat vector that stands for one unit vector.
struct Sphere {
  int64_t offset = 0;
  int64_t size = 0;
};

// What a fit minimises: a target or its negative, and a penalty for each sphere. The length of an
// unconstrained unit vector is free, which would make every Hessian singular. The penalty holds it
// at 1, and changes nothing in natural units.
class Loss final : public Objective {
 public:
  // `target` must outlive this.
  Loss(const Objective& target, bool minimize, std::vector<Sphere> spheres)
      : target_(target), sign_(minimize ? 1 : -1), spheres_(std::move(spheres)) {}

  absl::StatusOr<Point> Evaluate(const Vector& x) const final;
  absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const final;
  bool has_exact_hessian() const final { return target_.has_exact_hessian(); }
  double epsilon() const final { return target_.epsilon(); }

  // The target that a value of the loss stands for, once the penalties have vanished.
  double ToTarget(double loss) const { return sign_ * loss; }

 private:
  const Objective& target_;
  const double sign_;
  const std::vector<Sphere> spheres_;
};

}  // namespace gradport::inference
