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

// Variables that reach a bound of their constraint by going to infinity.
struct Bounded {
  int64_t offset = 0;
  int64_t size = 1;
  // They reach it together, as their length grows, and come near it only as the square of that
  // does. Otherwise there is one, and it comes near exponentially.
  bool radial = false;
};

// Where a minimum may lie on a bound.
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
  // The variables that run away or are not determined, ascending. After convergence, those that
  // may be determined by nothing but the rounding of the data.
  std::vector<int64_t> suspects;
  std::vector<int64_t> on_bound;          // Ascending. They have no standard errors.
  std::vector<int64_t> at_plus_infinity;  // Those of `on_bound` that got there by growing.
  std::string obstacle;  // After a stall at the edge of the domain, the failure beyond it.
  // Empty with more than `max_hessian_size` variables, and unless the fit converged or only some of
  // its variables ran away.
  Uncertainty uncertainty;
  int64_t iterations = 0;
  int64_t evaluations = 0;
};

// The elements of `given` that are NaN start at draws from the seed. Equal arguments give equal
// solutions. INVALID_ARGUMENT if no start is inside the domain.
absl::StatusOr<Solution> Minimize(const Objective& objective, const Vector& given,
                                  const SearchOptions& options = {},
                                  const Listener& listener = nullptr);

}  // namespace gradport::inference
