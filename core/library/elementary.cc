// Powers, logarithms, trigonometry and rounding.

#include <numbers>

#include "core/graph/error.h"
#include "core/graph/math_ops.h"
#include "core/library/accurate.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/roots.h"

namespace gradport {
namespace {

Value Clip(const Call& call) {
  Value x = call[0];
  if (call.Has("lower")) x = Apply("maximum", x, call.Array("lower"));
  return call.Has("upper") ? Apply("minimum", x, call.Array("upper")) : x;
}

Value ToInteger(Value x) {
  if (!IsFloat(x.dtype())) return Cast(x, DType::kInt64);
  return Check(Cast(x, DType::kInt64), Less(Abs(x), 0x1p63), x, CheckInfo::Scope::kCall,
               "the argument of int must fit in int64");
}

Value Ldexp(Value x, Value n) {
  RequireIntegers(n, "n");
  return Apply("ldexp", x, n);
}

Value Inverse(Value x) {
  if (x.rank() < 2) return 1.0 / x;
  Refuse("inv of a matrix differs between NumPy and Stan; write solve(A, b) or reciprocal(A)");
}

// Integers are whole already, and a float could not hold every one.
Definition Rounding(absl::string_view op) {
  return [op](const Call& call) { return IsFloat(call[0].dtype()) ? Apply(op, call[0]) : call[0]; };
}

Definition LogToBase(absl::string_view op, double scale) {
  return [op, scale](const Call& call) {
    const Value natural = LogOf(call[0]);
    return natural == Log(call[0]) ? Apply(op, call[0]) : scale * natural;
  };
}

Value Tanh(Value x) {
  const Value y = Apply("tanh", x), one = Scalar(x.graph(), 1, y.dtype());
  const Value below = 2.0 * Sigmoid(-(2.0 * x));
  WithLowerBound(y, -one, WithUpperBound(2.0 * Sigmoid(2.0 * x), 2.0 * one, below));
  return WithUpperBound(y, one, below);
}

Value Fmod(Value a, Value b) {
  if (IsFloat(CommonType({a, b}))) return Apply("fmod", a, b);
  return Check(Apply("sign", a) * Apply("remainder", Abs(a), Abs(b)), NotEqual(b, 0), b,
               CheckInfo::Scope::kCall, "an integer divisor must not be 0");
}

}  // namespace

FunctionGroup ElementaryFunctions() {
  return {
      "Elementary functions",
      {
          {"exp", "x", "e to the power x.", Primitive("exp")},
          {"exp2", "x", "2 to the power x.", Primitive("exp2")},
          {"expm1", "x", "exp(x) - 1", Primitive("expm1")},
          {"log", "x", "The natural logarithm.", LogOf},
          {"log2", "x", "The logarithm to base 2.", LogToBase("log2", std::numbers::log2e)},
          {"log10", "x", "The logarithm to base 10.", LogToBase("log10", std::numbers::log10e)},
          {"log1p", "x", "log(1 + x)", Log1pOf},
          {"log1m", "x", "log(1 - x)", [](Value x) { return Log1pOf(-AsFloat(x)); }},
          {"sqrt", "x", "The square root.", Primitive("sqrt")},
          {"cbrt", "x", "The real cube root.", Primitive("cbrt")},
          {"square", "x", "x * x", [](Value x) { return Times(x, x); }},
          {"reciprocal", "x", "1 / x", [](Value x) { return 1.0 / x; }},
          {"inv", "x", "1 / x, for a number or a vector.", Inverse},
          {"inv_sqrt", "x", "1 / sqrt(x)", [](Value x) { return 1.0 / Sqrt(x); }},
          {"inv_square", "x", "1 / (x * x)", [](Value x) { return 1.0 / x / x; }},
          {"hypot", "a, b", "sqrt(a * a + b * b), with slope 0 at the origin.", Primitive("hypot")},
          {"ldexp", "x, n", "x times 2 to the integer n.", Ldexp},
          {"sin", "x", "The sine.", Primitive("sin")},
          {"cos", "x", "The cosine.", Primitive("cos")},
          {"tan", "x", "The tangent.", Primitive("tan")},
          {"arcsin, asin", "x", "The inverse sine.", Primitive("asin")},
          {"arccos, acos", "x", "The inverse cosine.", Primitive("acos")},
          {"arctan, atan", "x", "The inverse tangent.", Primitive("atan")},
          {"arctan2, atan2", "y, x", "The angle of the point (x, y).", Primitive("atan2")},
          {"sinh", "x", "The hyperbolic sine.", Primitive("sinh")},
          {"cosh", "x", "The hyperbolic cosine.", Primitive("cosh")},
          {"tanh", "x", "The hyperbolic tangent.", Tanh},
          {"arcsinh, asinh", "x", "The inverse hyperbolic sine.", Primitive("asinh")},
          {"arccosh, acosh", "x", "The inverse hyperbolic cosine.", Primitive("acosh")},
          {"arctanh, atanh", "x", "The inverse hyperbolic tangent.", Primitive("atanh")},
          {"abs, absolute, fabs", "x", "The absolute value, with slope 0 at 0.", Primitive("abs")},
          {"sign", "x", "-1, 0 or 1; NaN for NaN.", Primitive("sign")},
          {"floor", "x", "Rounds down.", Rounding("floor")},
          {"ceil", "x", "Rounds up.", Rounding("ceil")},
          {"round, rint", "x", "Rounds to the nearest, and halves to even.", Rounding("round")},
          {"trunc", "x", "Rounds toward 0.", Rounding("trunc")},
          {"fmod", "a, b", "The remainder of a / b, with the sign of a.", Fmod},
          {"fdim", "a, b", "a - b where that is positive, and otherwise 0.",
           [](Value a, Value b) { return Where(LessEqual(a, b), 0, a - b); }},
          {"maximum", "a, b", "The larger; NaN if either is.", Primitive("maximum")},
          {"minimum", "a, b", "The smaller; NaN if either is.", Primitive("minimum")},
          {"relu", "x", "maximum(x, 0)", [](Value x) { return Apply("maximum", x, 0); }},
          {"fmax", "a, b", "The larger, skipping NaN.", Primitive("fmax")},
          {"fmin", "a, b", "The smaller, skipping NaN.", Primitive("fmin")},
          {"clip", "x, lower?, upper?", "x, moved into the bounds. Either may be None.", Clip},
          {"isnan, is_nan", "x", "True for NaN.", Primitive("isnan")},
          {"isinf, is_inf", "x", "True for inf and -inf.",
           [](Value x) { return Equal(Abs(AsFloat(x)), kInfinity); }},
          {"isfinite", "x", "True unless NaN or infinite.", Primitive("isfinite")},
          {"int", "x", "Converts to int64, rounding toward 0.", ToInteger},
          {"float", "x", "Converts integers and bools to the model's float type.", AsFloat},
      }};
}

}  // namespace gradport
