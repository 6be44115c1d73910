// A distribution is one definition, from which the table gets its density and tail functions.
#pragma once

#include <string>
#include <vector>

#include "core/library/function.h"

namespace gradport {

// What an argument must be. Anything else fails the point.
enum class Domain : uint8_t {
  kReal,
  kPositive,  // And finite.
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

// The logarithms of P(Y <= y) and P(Y > y).
struct Tails {
  Value lower;
  Value upper;
};

// Formulas take floats of one type, in the order of `parameters`.
struct Distribution {
  std::string name;
  std::string doc;
  std::vector<Parameter> parameters;  // The observation comes first.
  Formula<Value> log_density;
  Formula<Tails> tails;  // Optional. Must take any finite y.
};

// name_lpdf or name_lpmf for each, and name_cdf, name_lcdf and name_lccdf where it has tails.
FunctionGroup GroupOf(std::string title, const std::vector<Distribution>& distributions);

// Both tails from the log of one: the lower where `is_lower` holds, and otherwise the upper.
Tails FromOneTail(Value is_lower, Value log_tail);
// From -log P(Y > y), and from the log of that.
Tails FromHazard(Value hazard);
Tails FromLogHazard(Value log_hazard);
inline Tails Mirrored(Tails tails) { return {tails.upper, tails.lower}; }
// Of the gamma distribution with rate 1.
Tails GammaTails(Value x, Value shape);

// Refuses `y ~ density(...)` when broadcasting would expand both sides.
void RequireOneSideWhole(const Function& density, absl::Span<const Value> arguments);

// The sum of a log density. A term of data alone is summed apart, and so only once.
Value SumLogDensity(Value log_density);

}  // namespace gradport
