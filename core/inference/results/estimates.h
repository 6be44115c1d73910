// Gives parameters and outputs their standard errors and intervals, by the delta method.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/effects.h"
#include "core/inference/results/quantities.h"
#include "core/inference/uncertainty.h"

namespace gradport::inference {

// The whole covariance of a point: a `shared` part from the fit's Hessian, plus the conditional
// covariances of integrated parameters.
struct Spread {
  Uncertainty shared;
  // Extends a column of `shared` to a direction of the whole point, by adding how the conditional
  // modes move with it. It is null if the columns are whole directions already.
  LinearMap follow;
  std::vector<Effects> effects;  // Independent of `shared`, and of each other.
};

// A parameter in natural units, or an output. An element with no standard error has NaN in all but
// its value.
struct Estimate {
  std::string name;
  bool parameter = false;
  HostArray value;
  std::optional<HostArray> std_error;
  // A Wald interval, on the link's scale if there is one.
  std::optional<HostArray> lower;
  std::optional<HostArray> upper;
  // Two-sided, against zero. It is NaN for a quantity with a Link.
  std::optional<HostArray> p_value;
  // The shared part of this array's covariance, with a row for each element. It is set on request.
  Uncertainty shared;
};

struct EstimateOptions {
  // The confidence level. Without one there are no intervals or p-values.
  std::optional<double> level;
  std::set<std::string> shared;  // The parameters that get Estimate::shared.
};

// Returns an estimate for each array of `quantities`. Without a spread they have values alone.
// Returns INVALID_ARGUMENT if an output fails at `point`.
absl::StatusOr<std::vector<Estimate>> EstimateAll(const Quantities& quantities, const Vector& point,
                                                  const std::optional<Spread>& spread,
                                                  const EstimateOptions& options,
                                                  std::vector<std::string>& warnings);

// Checks a confidence level. 0 asks for the default, 0.95.
absl::StatusOr<double> LevelOf(double level);

}  // namespace gradport::inference
