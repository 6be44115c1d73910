// A point and its uncertainty in the model's own terms, by the delta method.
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

// All that is uncertain about a point.
struct Spread {
  Uncertainty shared;
  // Turns a column of that into a direction of the point. Without it, a column is one already.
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
  std::optional<HostArray> p_value;  // Two-sided, against zero. NaN if there is a link.
  Uncertainty shared;                // On request. It has a row for each element.
};

struct EstimateOptions {
  std::optional<double> level;   // Of the intervals. Without one there are no p-values either.
  std::set<std::string> shared;  // The parameters that get Estimate::shared.
};

// One for each array. With no spread there are values alone. INVALID_ARGUMENT if an output fails at
// `point`.
absl::StatusOr<std::vector<Estimate>> EstimateAll(const Quantities& quantities, const Vector& point,
                                                  const std::optional<Spread>& spread,
                                                  const EstimateOptions& options,
                                                  std::vector<std::string>& warnings);

// `level`, or the usual one for 0.
absl::StatusOr<double> LevelOf(double level);

}  // namespace gradport::inference
