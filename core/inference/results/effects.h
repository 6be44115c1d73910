// What integrated parameters add to the variance of a quantity, even were the others known.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/quantities.h"

namespace gradport::inference {

using LinearMap = std::function<absl::StatusOr<Vector>(const Vector&)>;

// The entries of a symmetric matrix's lower triangle.
struct LowerTriangle {
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
  std::vector<double> values;
};

// Some parameters, and their conditional covariance in any of three forms. Positions are those of
// a point, and the other parameters' hold zeros.
struct Effects {
  std::set<std::string> names;
  Vector variances;
  LinearMap times_covariance;
  std::function<absl::StatusOr<LowerTriangle>()> precision;
};

// For each row of `quantities`. NaN where it would cost too much.
absl::StatusOr<Vector> ConditionalVariances(const Quantities& quantities, const Vector& point,
                                            const Effects& effects);

}  // namespace gradport::inference
