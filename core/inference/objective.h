// The interface through which the optimiser sees a model.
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

// A smooth function of a vector. At a point outside its domain it returns a failed Point, and the
// search goes on. An error status, such as an interruption, ends the search.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual absl::StatusOr<Point> Evaluate(const Vector& x) const = 0;
  // `x` must be inside the domain.
  virtual absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const = 0;
  // If this is false, the optimiser takes differences of gradients, and never calls HessianTimes.
  virtual bool has_exact_hessian() const { return true; }
  // The relative precision of the function's arithmetic.
  virtual double epsilon() const { return std::numeric_limits<double>::epsilon(); }
};

}  // namespace gradport::inference
