#include "core/library/accurate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// What must be sure of a value for a logarithm of it to serve.
enum class Need : uint8_t {
  kNothing,      // The logarithm is NaN where the value is negative.
  kNonNegative,  // It can be split off from that of a product.
  kFineNearOne,  // It also keeps its relative accuracy near 0, and so gives 1 - x.
};

// x * log_y, and 0 where x is 0 and y is 0 or inf.
Value TimesLog(Value x, Value log_y) { return x * Apply("unless_dropped", log_y, x); }

// The l of 1 - exp(l), or null.
Value ExponentOfComplement(Value x) {
  const bool negated =
      IsMap(x, "negative") || (IsMap(x, "subtract") && IsUniform(x->operands[0], 0));
  return negated && IsMap(x->operands.back(), "expm1") ? x->operands.back()->operands[0] : Value();
}

// Follows a value back through its making. Each method gives null where that teaches nothing.
class Search {
 public:
  Value Logarithm(Value x, Need need) {
    if (!Step(x)) return {};
    const Hints hints = x.graph().HintsOf(x);
    if (hints.log) return hints.log;
    if (hints.lower.at && IsUniform(hints.lower.at, 0)) return Logarithm(hints.lower.gap, need);
    if (Rearranges(x)) return RearrangedLike(x, Logarithm(x->operands[0], need));
    if (IsMap(x, "exp")) return x->operands[0];
    if (IsMap(x, "sigmoid")) return LogSigmoid(x->operands[0]);
    if (const Value exponent = ExponentOfComplement(x)) {
      if (const Value other = OtherTail(exponent)) return other;
      return need == Need::kNothing ? Log1mExp(exponent) : Value();
    }
    if (IsMap(x, "negative")) {
      const Value gap = Gap(x->operands[0], Zero(x), &Hints::upper);
      return gap ? Logarithm(gap, need) : gap;
    }
    if (IsMap(x, "sqrt") || IsMap(x, "power") || IsProduct(x)) return LogOfPower(x, need);
    return x->kind == Kind::kMap && x->operands.size() > 1 ? LogOfPair(x, need) : Value();
  }

  // log(1 - exp(x)), for an x that is sure not to be positive.
  Value OtherTail(Value x) {
    if (!Step(x)) return {};
    if (const Value other = x.graph().HintsOf(x).other_tail) return other;
    if (Rearranges(x)) return RearrangedLike(x, OtherTail(x->operands[0]));
    if (IsMap(x, "log_ndtr")) return LogNdtr(-x->operands[0]);
    if (!IsMap(x, "negative")) return {};
    const Value hazard = x->operands[0];
    if (IsMap(hazard, "softplus")) return LogSigmoid(hazard->operands[0]);
    const Value log_hazard = Logarithm(hazard, Need::kNonNegative);
    return log_hazard ? LogChanceOfEvent(hazard, log_hazard) : Value();
  }

  // The distance of x from `bound`, if that is its bound on this side.
  Value Gap(Value x, Value bound, Hints::Bound Hints::*side) {
    if (!Step(x)) return {};
    if (bound->kind == Kind::kView && bound->operands[0].rank() == 0) bound = bound->operands[0];
    const auto [at, gap] = x.graph().HintsOf(x).*side;
    if (at && BroadcastShapes(bound.shape(), x.shape()) == x.shape() &&
        BroadcastTo(Cast(bound, x.dtype()), x.shape()) == BroadcastTo(at, x.shape()))
      return gap;
    if (!Rearranges(x) || bound.rank() > 0) return {};
    return RearrangedLike(x, Gap(x->operands[0], bound, side));
  }

  Value OneMinus(Value p) {
    if (!Step(p)) return {};
    if (const Value gap = Gap(p, One(p), &Hints::upper)) return gap;
    if (Rearranges(p)) return RearrangedLike(p, OneMinus(p->operands[0]));
    if (const Value rest = OneMinusScaled(p)) return rest;
    if (IsMap(p, "sigmoid")) return Sigmoid(-p->operands[0]);
    if (const Value exponent = ExponentOfComplement(p)) return Exp(exponent);
    if (IsMap(p, "subtract") && IsUniform(p->operands[0], 1)) return p->operands[1];
    if (IsMap(p, "add")) return OneMinusBlend(p);
    if (IsMap(p, "where")) {
      const Value a = OneMinus(p->operands[1]), b = OneMinus(p->operands[2]);
      if (!a && !b) return {};
      return Where(p->operands[0], a ? a : 1.0 - p->operands[1], b ? b : 1.0 - p->operands[2]);
    }
    if (IsMap(p, "multiply") && p->operands[0] == p->operands[1]) {
      const Value above = Gap(p->operands[0], -One(p), &Hints::lower);
      const Value below = Gap(p->operands[0], One(p), &Hints::upper);
      if (above && below) return above * below;
    }
    const Value log = Logarithm(p, Need::kFineNearOne);
    return log ? 0.0 - Apply("expm1", log) : log;
  }

  Value OnePlus(Value x) {
    if (!Step(x)) return {};
    if (const Value gap = Gap(x, -One(x), &Hints::lower)) return gap;
    if (Rearranges(x)) return RearrangedLike(x, OnePlus(x->operands[0]));
    if (IsMap(x, "expm1")) return Exp(x->operands[0]);
    return IsMap(x, "negative") ? OneMinus(x->operands[0]) : Value();
  }

 private:
  static Value Zero(Value like) { return Scalar(like.graph(), 0, like.dtype()); }
  static Value One(Value like) { return Scalar(like.graph(), 1, like.dtype()); }

  static bool IsProduct(Value x) {
    return x->kind == Kind::kReduce && x->as<Reduction>().op == ReduceOp::kProd;
  }

  bool Step(Value x) { return IsFloat(x.dtype()) && --steps_left_ >= 0; }

  // For x / w or x * (1 / w) where x is at most w, as when a parameter is scaled to 0 to 1.
  Value OneMinusScaled(Value p) {
    if (IsMap(p, "divide")) {
      const Value gap = Gap(p->operands[0], p->operands[1], &Hints::upper);
      return gap ? gap / p->operands[1] : gap;
    }
    for (int k = 0; k < 2 && IsMap(p, "multiply"); ++k) {
      const Value scale = p->operands[k];
      if (!UniformConstant(scale)) continue;
      if (const Value gap = Gap(p->operands[1 - k], 1.0 / scale, &Hints::upper)) return scale * gap;
    }
    return {};
  }

  Value LogOfPower(Value x, Need need) {
    const Value log = Logarithm(x->operands[0], std::max(need, Need::kNonNegative));
    if (!log) return {};
    if (IsProduct(x)) return Sum(log, x->as<Reduction>().axes);
    return IsMap(x, "sqrt") ? 0.5 * log : TimesLog(x->operands[1], log);
  }

  // Of a product, quotient, difference or choice.
  Value LogOfPair(Value x, Need need) {
    const bool divides = IsMap(x, "divide"), subtracts = IsMap(x, "subtract");
    if (!divides && !subtracts && !IsMap(x, "multiply") && !IsMap(x, "where")) return {};
    if ((divides && need == Need::kFineNearOne) || (subtracts && need != Need::kNothing)) return {};

    const absl::Span<const Value> parts = absl::MakeSpan(x->operands).last(2);
    Value logs[2];
    int sure = 0, learned = 0;
    for (int k = 0; k < 2; ++k) {
      if (const std::optional<Constant> number = UniformConstant(parts[k])) {
        const double most = need == Need::kFineNearOne ? 1 : kInfinity;
        sure += int{number->real >= 0 && number->real <= most};
        continue;
      }
      logs[k] = Logarithm(parts[k], std::max(need, Need::kNonNegative));
      sure += int{static_cast<bool>(logs[k])};
      if (!logs[k] && need == Need::kNothing) logs[k] = Logarithm(parts[k], need);
      learned += int{static_cast<bool>(logs[k])};
    }
    // Two negative factors would have no logarithms, though their product has one.
    const int needed = need != Need::kNothing || subtracts ? 2 : IsMap(x, "where") ? 0 : 1;
    if (learned == 0 || sure < needed) return {};
    const Value a = logs[0] ? logs[0] : Log(parts[0]), b = logs[1] ? logs[1] : Log(parts[1]);
    if (IsMap(x, "where")) return Where(x->operands[0], a, b);
    return subtracts ? LogDiffExp(a, b) : divides ? a - b : a + b;
  }

  // For c + (1 - c) * p, a probability with a floor.
  Value OneMinusBlend(Value sum) {
    for (int outer = 0; outer < 2; ++outer) {
      const Value floor = sum->operands[outer], rest = sum->operands[1 - outer];
      for (int inner = 0; inner < 2 && IsMap(rest, "multiply"); ++inner) {
        const Value other = OneMinus(rest->operands[1 - inner]);
        if (!other) continue;
        const Value known = OneMinus(floor);
        if (rest->operands[inner] == (known ? known : 1.0 - floor))
          return rest->operands[inner] * other;
      }
    }
    return {};
  }

  int steps_left_ = 100;  // A model may be thousands of nodes deep, and asks at each of them.
};

// The logarithm of `p`, if it is a probability that knows both its tails.
Value LogOfProbability(Value p) {
  Search search;
  const Value log = search.Logarithm(p, Need::kFineNearOne);
  return log && search.OtherTail(log) ? log : Value();
}

// `accurate` in the type and shape of `plain`, or that itself if there is none.
Value InPlaceOf(Value plain, Value accurate) {
  return accurate ? BroadcastTo(Cast(accurate, plain.dtype()), plain.shape()) : plain;
}

Value KnownLog1p(Value x) {
  const Value sum = Search().OnePlus(x);
  if (!sum) return {};
  if (const Value log = Search().Logarithm(sum, Need::kFineNearOne)) return log;
  return Where(Less(Abs(x), 0.5), Log1p(x), LogOf(sum));
}

}  // namespace

Value WithLog(Value p, Value log) {
  p.graph().MutableHintsOf(p).log = BroadcastTo(log, p.shape());
  return p;
}

Value WithOtherTail(Value log_p, Value other) {
  log_p.graph().MutableHintsOf(log_p).other_tail = BroadcastTo(other, log_p.shape());
  return log_p;
}

Value WithLowerBound(Value x, Value lower, Value gap) {
  x.graph().MutableHintsOf(x).lower = {lower, BroadcastTo(gap, x.shape())};
  return x;
}

Value WithUpperBound(Value x, Value upper, Value gap) {
  x.graph().MutableHintsOf(x).upper = {upper, BroadcastTo(gap, x.shape())};
  return x;
}

bool IsProbability(Value p) { return static_cast<bool>(LogOfProbability(p)); }

Value Plus(Value a, Value b) {
  const Value plain = a + b;
  if (UniformConstant(a)) std::swap(a, b);
  if (!IsFloat(plain.dtype()) || !UniformConstant(b)) return plain;
  if (IsUniform(b, 1)) return InPlaceOf(plain, Search().OnePlus(a));
  return InPlaceOf(plain, Search().Gap(a, -Cast(b, plain.dtype()), &Hints::lower));
}

Value Minus(Value a, Value b) {
  const Value plain = a - b;
  if (IsUniform(a, 1)) return InPlaceOf(plain, Search().OneMinus(b));
  if (const Value gap = Search().Gap(a, b, &Hints::lower)) return InPlaceOf(plain, gap);
  if (const Value gap = Search().Gap(b, a, &Hints::upper)) return InPlaceOf(plain, gap);
  const Value log_b = LogOfProbability(b);
  if (!log_b || !IsProbability(a)) return plain;
  return Where(Less(-std::numbers::ln2, log_b), Complement(b) - Complement(a), plain);
}

Value Complement(Value p) { return InPlaceOf(1.0 - p, Search().OneMinus(p)); }

Value LogOf(Value x) { return InPlaceOf(Log(x), Search().Logarithm(x, Need::kNothing)); }

Value Log1pOf(Value x) { return InPlaceOf(Log1p(x), KnownLog1p(x)); }

Value LogRatio(Value a, Value b) {
  const auto knows = [](Value x) { return Search().Logarithm(x, Need::kNonNegative); };
  return knows(a) || knows(b) ? LogOf(a) - LogOf(b) : Apply("log_ratio", a, b);
}

Value Xlogy(Value x, Value y) {
  const Value log = Search().Logarithm(y, Need::kNonNegative);
  return InPlaceOf(Apply("xlogy", x, y), log ? TimesLog(x, log) : log);
}

Value Xlog1py(Value x, Value y) {
  const Value sum = Search().OnePlus(y);
  const bool known = sum && Search().Logarithm(sum, Need::kNonNegative);
  return InPlaceOf(Apply("xlog1py", x, y), known ? TimesLog(x, KnownLog1p(y)) : Value());
}

Value IsTruly(Value x, double end) {
  const Value log = Search().Logarithm(x, Need::kNonNegative);
  return log ? Equal(log, std::log(end)) : Equal(x, end);
}

Value LogComplement(Value x) { return InPlaceOf(Log1mExp(x), Search().OtherTail(x)); }

Value LogDifference(Value a, Value b) {
  const Value beyond_a = Search().OtherTail(a), beyond_b = Search().OtherTail(b);
  if (!beyond_a || !beyond_b) return LogDiffExp(a, b);
  const Value high = Less(-std::numbers::ln2, b);
  return LogDiffExp(Where(high, beyond_b, a), Where(high, beyond_a, b));
}

}  // namespace gradport
