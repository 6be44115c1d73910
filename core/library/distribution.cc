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
    case Domain::kPositiveOrInfinite:
      return {Less(0, x), "positive"};
    case Domain::kNonNegative:
      return {LessEqual(0, x), "at least 0"};
    case Domain::kProbability:
      return {IsProbability(x) ? Value() : LessEqual(0, x) & LessEqual(x, 1), "between 0 and 1"};
    case Domain::kOpenProbability:
      return {Less(0, x) & Less(0, Complement(x)), "more than 0 and less than 1"};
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

// At any y, since infinite limits are common in truncation. Each part knows the others.
Tails TailsAt(const Distribution& distribution, absl::Span<const Value> x) {
  const Value high = Less(0, x[0]);
  const auto limit = [&](double above, double below) {
    return Cast(Where(high, above, below), x[0].dtype());
  };
  const Tails tails =
      Choose(Equal(Abs(x[0]), kInfinity), {limit(0, -kInfinity), limit(-kInfinity, 0), limit(1, 0)},
             distribution.tails(x));
  return {WithOtherTail(tails.lower, tails.upper), WithOtherTail(tails.upper, tails.lower),
          WithLog(tails.cdf, tails.lower)};
}

Value TailOf(const Distribution& distribution, const std::vector<Value>& arguments,
             Value Tails::*which) {
  return Checked(distribution, arguments, Domain::kReal,
                 [&](absl::Span<const Value> x) { return TailsAt(distribution, x).*which; });
}

Definition TailFunction(const Distribution& distribution, Value Tails::*which) {
  return [distribution, which](const Call& call) {
    return TailOf(distribution, call.Positional(), which);
  };
}

bool IsDiscrete(const Distribution& distribution) {
  return distribution.parameters[0].domain >= Domain::kCount;
}

// The call's arguments in the order of the distribution's parameters, with `y` for the first.
std::vector<Value> ArgumentsAt(const Distribution& distribution, const Call& call, Value y) {
  std::vector<Value> arguments = {y};
  for (const Parameter& parameter : absl::MakeSpan(distribution.parameters).subspan(1))
    arguments.push_back(call.Array(parameter.name));
  return arguments;
}

// log P(lower < Y <= upper). One of the limits may be null.
Value LogInterval(const Distribution& distribution, const Call& call, Value lower, Value upper) {
  const auto tail = [&](Value y, Value Tails::*which) {
    return TailOf(distribution, ArgumentsAt(distribution, call, y), which);
  };
  if (!upper) return tail(lower, &Tails::upper);
  if (!lower) return tail(upper, &Tails::lower);
  return Require(LogDifference(tail(upper, &Tails::lower), tail(lower, &Tails::lower)),
                 ~Less(upper, lower), upper, "upper must be at least lower");
}

Value Truncated(const Distribution& distribution, const Call& call) {
  const Value y = call[0];
  const Value log_density = Checked(distribution, ArgumentsAt(distribution, call, y),
                                    distribution.parameters[0].domain, distribution.log_density);
  Value lower = call.Has("lower") ? call.Array("lower") : Value();
  const Value upper = call.Has("upper") ? call.Array("upper") : Value();
  if (!lower && !upper) Refuse("a truncated distribution needs lower, upper or both");
  const Value outside = !upper   ? Less(y, lower)
                        : !lower ? Less(upper, y)
                                 : Less(y, lower) | Less(upper, y);
  if (lower && IsDiscrete(distribution)) lower = Apply("ceil", lower) - 1.0;
  const Value log_mass = LogInterval(distribution, call, lower, upper);
  // As a sum, so that the checks of the elements outside still count.
  return log_density -
         Require(log_mass, NotEqual(log_mass, -kInfinity), Exp(log_mass),
                 "the probability between the limits must be positive") +
         Cast(Where(outside, -kInfinity, 0.0), log_density.dtype());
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
    const std::string density_name = d.name + (IsDiscrete(d) ? "_lpmf" : "_lpdf");
    group.functions.push_back({density_name, parameters, d.doc, log_density, event_ranks});
    if (!d.tails) continue;
    group.functions.push_back(
        {d.name + "_cdf", parameters, "P(Y <= y)", TailFunction(d, &Tails::cdf)});
    group.functions.push_back(
        {d.name + "_lcdf", parameters, "log P(Y <= y)", TailFunction(d, &Tails::lower)});
    group.functions.push_back(
        {d.name + "_lccdf", parameters, "log P(Y > y)", TailFunction(d, &Tails::upper)});
    group.functions.push_back(
        {d.name + "_linterval", absl::StrCat("lower, upper", parameters.substr(names[0].size())),
         "log P(lower < Y <= upper)",
         [d](const Call& call) { return LogInterval(d, call, call[0], call[1]); }});
    event_ranks.resize(names.size() + 2);
    group.functions.push_back({"truncated_" + density_name, parameters + ", lower?, upper?",
                               "Given that lower <= Y <= upper.",
                               [d](const Call& call) { return Truncated(d, call); }, event_ranks});
  }
  return group;
}

Tails FromShare(Value is_lower, Value share) {
  return Choose(is_lower, {Log(share), Log1p(-share), share},
                {Log1p(-share), Log(share), 1.0 - share});
}

Tails FromOneTail(Value is_lower, Value log_tail) {
  const Value other = Log1mExp(log_tail);
  return Choose(is_lower, {log_tail, other, Exp(log_tail)},
                {other, log_tail, 0.0 - Apply("expm1", log_tail)});
}

Tails FromHazard(Value hazard, Value log_hazard) {
  return {LogChanceOfEvent(hazard, log_hazard), -hazard, -Apply("expm1", -hazard)};
}

Tails FromReversedHazard(Value log_hazard) {
  const Tails mirrored = FromHazard(Exp(log_hazard), log_hazard);
  return {mirrored.upper, mirrored.lower, Exp(mirrored.upper)};
}

Tails NormalTails(Value z) { return {LogNdtr(z), LogNdtr(-z), Ndtr(z)}; }

Tails ExponentialTails(Value y, Value rate) {
  const Value time = Where(Less(y, 0), 0.0, y);
  return FromHazard(rate * time, LogOf(rate) + LogOf(time));
}

Tails Choose(Value condition, const Tails& a, const Tails& b) {
  return {Where(condition, a.lower, b.lower), Where(condition, a.upper, b.upper),
          Where(condition, a.cdf, b.cdf)};
}

void RequireOneSideWhole(const Function& density, absl::Span<const Value> arguments) {
  const Shape left = BatchShape(arguments[0], density.event_ranks[0]);
  std::optional<Shape> right = Shape();
  for (int k = 1; right && k < arguments.size(); ++k) {
    if (arguments[k])
      right = BroadcastShapes(*right, BatchShape(arguments[k], density.event_ranks[k]));
  }
  const std::optional<Shape> both = right ? BroadcastShapes(left, *right) : std::nullopt;
  if (!right || !both) return;  // The density's own error says more.
  RequireValid(*both);
  if (Elements(*both) <= std::max(Elements(left), Elements(*right))) return;
  Refuse("the left side of ~ has shape ", ToString(left), " and the right side ", ToString(*right),
         ", so every pair would count. Drop an axis of size 1, as [:, 0] does; or if that is "
         "meant, write target += ",
         density.names, "(...)");
}

Value SumLogDensity(Value log_density) {
  std::vector<Value> checks;
  Value formula = log_density;
  for (; formula->kind == Kind::kCheck; formula = formula->operands[0]) checks.push_back(formula);
  if (!IsMap(formula, "subtract") || !formula->operands[1]->fixed) return SumAll(log_density);

  Value varying = formula->operands[0];
  std::ranges::reverse(checks);
  for (const Value check : checks) varying = WithOperand(check, 0, varying);
  return SumAll(varying) - SumAll(formula->operands[1]);
}

}  // namespace gradport
