// Minimises an objective. docs/fitting.md gives the method.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/objective.h"
#include "core/inference/progress.h"
#include "core/inference/uncertainty.h"

namespace gradport::inference {

// A *run* of consecutive variables that reach a bound of their constraint by going to infinity.
struct Bounded {
  int64_t offset = 0;
  int64_t size = 1;
  // A radial run is a row of a <cholesky_corr> matrix. It nears its bound as its length grows, and
  // the distance falls as the inverse square of that length. Any other run is one variable, whose
  // distance to the bound falls exponentially.
  bool radial = false;
};

// Describes the bounds on which a minimum may lie.
struct Bounds {
  std::vector<Bounded> runs;
  // Each lists variables that can all change sign, at no cost, while some variable is on its bound.
  // Whether that variable can leave the bound may depend on those signs.
  std::vector<std::vector<int64_t>> reflections;
};

struct SearchOptions {
  uint64_t seed = 0;
  int64_t max_iterations = 10'000;
  int64_t max_hessian_size = 1'000;
  Bounds bounds;
};

enum class Outcome : uint8_t {
  kConverged,
  kRunsAway,   // The value levels off towards infinity, as under separation.
  kUnbounded,  // The value falls without limit.
  kSingular,   // The gradient is zero, but the point is not a strict minimum of second order.
  kStalled,
  kIterationLimit,
};

struct Solution {
  Outcome outcome = Outcome::kStalled;
  Point point;  // The best that was found.
  // The variables that run away or are not determined, in ascending order. If the search converged,
  // they are the variables that only the rounding of the data may determine.
  std::vector<int64_t> suspects;
  std::vector<int64_t> on_bound;  // In ascending order. These variables have no standard errors.
  std::vector<int64_t> at_plus_infinity;  // Those of `on_bound` that got there by growing.
  // If the search stalled at the edge of the domain, this says why the next point fails.
  std::string obstacle;
  // It is empty if there are more than `max_hessian_size` variables. It is also empty unless the
  // search converged, or only some of its variables ran away.
  Uncertainty uncertainty;
  int64_t iterations = 0;
  int64_t evaluations = 0;
};

// Starts from `given`, with random numbers in place of its NaNs. Equal arguments give equal
// solutions. Returns INVALID_ARGUMENT if no start is inside the domain.
absl::StatusOr<Solution> Minimize(const Objective& objective, const Vector& given,
                                  const SearchOptions& options = {},
                                  const Listener& listener = nullptr);

}  // namespace gradport::inference
