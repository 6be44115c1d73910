#include "core/library/distribution.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/special.h"

namespace gradport {
namespace {

struct Condition {
  Value ok;  // Null when there is nothing to check.
  absl::string_view wording;
};

Condition ConditionOn(Value x, Domain domain) {
  const bool floating = IsFloat(x.dtype());
  switch (domain) {
    case Domain::kReal:
      // A NaN that comes from a parameter shows in the target, at no cost to the good path.
      return {floating && x->fixed ? ~Apply("isnan", x) : Value(), "a number"};
    case Domain::kPositive:
      return {Less(0, x) & Less(x, kInfinity), "positive and finite"};
    case Domain::kNonNegative:
      return {LessEqual(0, x), "at least 0"};
    case Domain::kProbability:
      return {LessEqual(0, x) & LessEqual(x, 1), "between 0 and 1"};
    case Domain::kOpenProbability:
      return {Less(0, x) & Less(x, 1), "more than 0 and less than 1"};
    case Domain::kCount:
      return {floating ? LessEqual(0, x) & Equal(x - Apply("floor", x), 0) : LessEqual(0, x),
              "a whole number, at least 0"};
    case Domain::kBinary:
      return {Equal(x, 0) | Equal(x, 1), "0 or 1"};
    case Domain::kCategory:
      break;
  }
  return {};
}

Shape BatchShape(Value x, int event_rank) {
  return {x.shape().begin(), x.shape().end() - std::min(event_rank, x.rank())};
}

void RequireShapesFit(const Distribution& distribution, absl::Span<const Value> arguments) {
  std::optional<Shape> batch = Shape();
  std::vector<std::string> shapes;
  for (int k = 0; k < arguments.size(); ++k) {
    const Parameter& parameter = distribution.parameters[k];
    RequireRank(arguments[k], parameter.event_rank,
                absl::StrCat(parameter.name, " of ", distribution.name));
    if (batch) batch = BroadcastShapes(*batch, BatchShape(arguments[k], parameter.event_rank));
    shapes.push_back(absl::StrCat(parameter.name, " ", ToString(arguments[k].shape())));
  }
  if (!batch) Refuse(distribution.name, " cannot broadcast ", absl::StrJoin(shapes, ", "));
}

// Applies `formula` to the arguments as floats, and requires each to be in its domain.
Value Checked(const Distribution& distribution, const std::vector<Value>& arguments,
              Domain observation_domain,
              absl::FunctionRef<Value(absl::Span<const Value>)> formula) {
  RequireShapesFit(distribution, arguments);
  const auto require = [&](Value value, int k) {
    const Parameter& parameter = distribution.parameters[k];
    const auto [ok, wording] =
        ConditionOn(arguments[k], k == 0 ? observation_domain : parameter.domain);
    if (!ok) return value;
    return Require(value, ok, arguments[k],
                   absl::StrCat(parameter.name, " of ", distribution.name, " must be ", wording));
  };

  // A check goes on the result, where `where` can mask it, unless it has axes that the result
  // lacks.
  const DType dtype = FloatType(arguments);
  std::vector<Value> floats = arguments;
  for (int k = 0; k < arguments.size(); ++k) {
    const Parameter& parameter = distribution.parameters[k];
    if (parameter.domain != Domain::kCategory) floats[k] = Cast(floats[k], dtype);
    // Of a matrix only a triangle may be read, so the formula checks it.
    if (parameter.event_rank == 1) floats[k] = require(floats[k], k);
  }
  Value result = formula(floats);
  for (int k = 0; k < arguments.size(); ++k) {
    if (distribution.parameters[k].event_rank == 0) result = require(result, k);
  }
  return result;
}

Value LogTail(const Distribution& distribution, const Call& call, bool lower) {
  return Checked(distribution, call.Positional(), Domain::kReal, [&](absl::Span<const Value> x) {
    const Tails tails = distribution.tails(x);
    // Infinite limits are common in truncation.
    const Value at_infinity = Where(lower ? Less(0, x[0]) : Less(x[0], 0), 0.0, -kInfinity);
    return Where(Equal(Abs(x[0]), kInfinity), Cast(at_infinity, x[0].dtype()),
                 lower ? tails.lower : tails.upper);
  });
}

}  // namespace

FunctionGroup GroupOf(std::string title, const std::vector<Distribution>& distributions) {
  FunctionGroup group{std::move(title)};
  for (const Distribution& d : distributions) {
    std::vector<absl::string_view> names;
    std::vector<int> event_ranks;
    for (const Parameter& parameter : d.parameters) {
      names.push_back(parameter.name);
      event_ranks.push_back(parameter.event_rank);
    }
    const std::string parameters = absl::StrJoin(names, ", ");
    const Domain support = d.parameters[0].domain;
    const auto log_density = [d, support](const Call& call) {
      return Checked(d, call.Positional(), support, d.log_density);
    };
    group.functions.push_back({d.name + (support >= Domain::kCount ? "_lpmf" : "_lpdf"), parameters,
                               d.doc, log_density, std::move(event_ranks)});
    if (!d.tails) continue;
    group.functions.push_back({d.name + "_cdf", parameters, "P(Y <= y)",
                               [d](const Call& call) { return Exp(LogTail(d, call, true)); }});
    group.functions.push_back({d.name + "_lcdf", parameters, "log P(Y <= y)",
                               [d](const Call& call) { return LogTail(d, call, true); }});
    group.functions.push_back({d.name + "_lccdf", parameters, "log P(Y > y)",
                               [d](const Call& call) { return LogTail(d, call, false); }});
  }
  return group;
}

Tails FromOneTail(Value is_lower, Value log_tail) {
  const Value other = Log1mExp(log_tail);
  return {Where(is_lower, log_tail, other), Where(is_lower, other, log_tail)};
}

Tails FromHazard(Value hazard) { return {Log1mExp(-hazard), -hazard}; }

Tails FromLogHazard(Value log_hazard) {
  const Value hazard = Exp(log_hazard);
  const Value square = Square(hazard);
  // The series of log((1 - exp(-h)) / h), which holds even where h underflows.
  const Value correction =
      square * (1.0 / 24 + square * (-1.0 / 2880 + square / 181440.0)) - 0.5 * hazard;
  return {Where(Less(hazard, 0.03), log_hazard + correction, Log1mExp(-hazard)), -hazard};
}

Tails GammaTails(Value x, Value shape) {
  const Value ratio = Apply("gamma_tail_ratio", shape, x);
  const Value log_tail = PoissonLogMass(shape, x) + Log(shape * Abs(ratio));
  const Value outside = LessEqual(x, 0);
  return FromOneTail(outside | Less(0, ratio), Where(outside, -kInfinity, log_tail));
}

void RequireOneSideWhole(const Function& density, absl::Span<const Value> arguments) {
  const Shape left = BatchShape(arguments[0], density.event_ranks[0]);
  std::optional<Shape> right = Shape();
  for (int k = 1; right && k < arguments.size(); ++k)
    right = BroadcastShapes(*right, BatchShape(arguments[k], density.event_ranks[k]));
  const std::optional<Shape> both = right ? BroadcastShapes(left, *right) : std::nullopt;
  if (!right || !both) return;  // The density's own error says more.
  RequireValid(*both);
  if (Elements(*both) <= std::max(Elements(left), Elements(*right))) return;
  Refuse("the left side of ~ has shape ", ToString(left), " and the right side ", ToString(*right),
         ", so every pair would count; if that is meant, write target += ", density.names, "(...)");
}

Value SumLogDensity(Value log_density) {
  std::vector<Value> checks;
  Value formula = log_density;
  for (; formula->kind == Kind::kCheck; formula = formula->operands[0]) checks.push_back(formula);
  if (!IsMap(formula, "subtract") || !formula->operands[1]->fixed) return SumAll(log_density);

  Value varying = formula->operands[0];
  std::ranges::reverse(checks);
  for (const Value check : checks)
    varying = Rebuild(check, {varying, check->operands[1], check->operands[2]});
  return SumAll(varying) - SumAll(formula->operands[1]);
}

}  // namespace gradport
