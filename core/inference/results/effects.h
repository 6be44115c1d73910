// Computes the variance that integrated parameters give a quantity when the other parameters are
// taken as known.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/quantities.h"
#include "core/model/conditional.h"

namespace gradport::inference {

using LinearMap = std::function<absl::StatusOr<Vector>(const Vector&)>;

// Some parameters, and their conditional covariance. Its vectors are as long as a whole point, and
// hold zeros at the other parameters' positions.
struct Effects {
  std::set<std::string> names;
  LinearMap times_covariance;
  // These two are optional shortcuts: the covariance's diagonal, and its value at each given row
  // and column.
  Vector variances;
  std::function<absl::StatusOr<std::vector<double>>(absl::Span<const Conditional::Entry>)>
      covariances;
};

// Returns a variance for each row of `quantities`, or NaN where that would cost too much.
absl::StatusOr<Vector> ConditionalVariances(const Quantities& quantities, const Vector& point,
                                            const Effects& effects);

// Converts the numbers, or passes their error on.
absl::StatusOr<Vector> AsVector(const absl::StatusOr<std::vector<double>>& numbers);

}  // namespace gradport::inference
