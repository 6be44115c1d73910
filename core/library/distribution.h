// Defines a distribution once, and makes from that its log density, cdf and related functions.
#pragma once

#include <string>
#include <vector>

#include "core/library/function.h"

namespace gradport {

// What an argument must be. Anything else fails the point.
enum class Domain : uint8_t {
  kReal,
  kPositive,  // And finite.
  kPositiveOrInfinite,
  kNonNegative,
  kProbability,
  kOpenProbability,
  kCount,
  kBinary,
  kCategory,  // Keeps its type. The formula, which knows the number of categories, checks it.
};

struct Parameter {
  absl::string_view name;
  Domain domain = Domain::kReal;
  int event_rank = 0;  // How many last axes belong to one observation.
};

struct Tails {
  Value lower;  // log P(Y <= y)
  Value upper;  // log P(Y > y)
  Value cdf;  // Apart from `lower`, whose exp loses the curvature where the cdf is nearly straight.
};

// `log_density` and `tails` take floats of one type, in the order of `parameters`.
struct Distribution {
  std::string name;
  std::string doc;
  std::vector<Parameter> parameters;  // The observation comes first.
  ArrayFunction<Value> log_density;
  ArrayFunction<Tails> tails;  // Optional. Must take any finite y.
};

// Makes the function name_lpdf or name_lpmf for each distribution. One with tails also gets
// name_cdf, name_lcdf, name_lccdf, name_linterval, and a density with truncated_ before its name.
FunctionGroup GroupOf(std::string title, const std::vector<Distribution>& distributions);

// These two make Tails from one tail's probability, or from its logarithm. That tail is the lower
// where `is_lower` holds, and otherwise the upper.
Tails FromShare(Value is_lower, Value share);
Tails FromOneTail(Value is_lower, Value log_tail);
// Makes Tails from the cumulative hazard, -log P(Y > y), and from the logarithm of that.
Tails FromHazard(Value hazard, Value log_hazard);
// Makes Tails from log(-log P(Y <= y)).
Tails FromReversedHazard(Value log_hazard);
Tails NormalTails(Value z);
Tails ExponentialTails(Value y, Value rate);
Tails Choose(Value condition, const Tails& a, const Tails& b);

// Refuses `y ~ density(...)` when broadcasting would expand both sides. An argument that was
// left out is null.
void RequireOneSideWhole(const Function& density, absl::Span<const Value> arguments);

// Sums a log density over its elements. A last subtracted term that depends on data alone gets a
// sum of its own, which is then computed once and not at every call.
Value SumLogDensity(Value log_density);

}  // namespace gradport
