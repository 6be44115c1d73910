// All that an algorithm of inference knows of a model.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace gradport::inference {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

struct Point {
  Vector x;
  double value = 0;
  Vector gradient;
  std::string failure;  // Why `x` is outside the domain. The numbers then mean nothing.

  bool failed() const { return !failure.empty(); }
};

// A smooth function of a vector. A point outside its domain fails alone. An error status is about
// the whole call, as when it is interrupted, and the algorithm ends with that status.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual absl::StatusOr<Point> Evaluate(const Vector& x) const = 0;
  // `x` is inside the domain.
  virtual absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const = 0;
  // If not, the algorithms take differences of gradients, and never call HessianTimes.
  virtual bool has_exact_hessian() const { return true; }
  // The relative precision of the function's arithmetic.
  virtual double epsilon() const { return std::numeric_limits<double>::epsilon(); }
};

}  // namespace gradport::inference
