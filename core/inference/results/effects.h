// What integrated parameters add to the variance of a quantity, even were the others known.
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

// Some parameters, and their conditional covariance. Positions are those of a point, and the other
// parameters' hold zeros.
struct Effects {
  std::set<std::string> names;
  LinearMap times_covariance;
  // These two may be left out. The second gives the covariance at each entry's row and column.
  Vector variances;
  std::function<absl::StatusOr<std::vector<double>>(absl::Span<const Conditional::Entry>)>
      covariances;
};

// For each row of `quantities`. NaN where it would cost too much.
absl::StatusOr<Vector> ConditionalVariances(const Quantities& quantities, const Vector& point,
                                            const Effects& effects);

// Passes an error on.
absl::StatusOr<Vector> AsVector(const absl::StatusOr<std::vector<double>>& numbers);

}  // namespace gradport::inference
