// The elementary and special functions of the table in scalar_ops.h.

#include "core/graph/math_ops.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

// For an operation that is even, so that x and -x share it.
Value ApplyEven(absl::string_view op, Value x) {
  return Apply(op, IsMap(x, "negative") ? x->operands[0] : x);
}

Value SigmoidSlope(Value x) { return Apply("sigmoid_slope", x, ApplyEven("decay", x)); }

Value MillsGap(const Application& f) { return Apply("mills_gap", f.x[0], f.x[1]); }

Value PowerPartial(const Application& f) {
  const Value base = f.x[0], exponent = f.x[1];
  return f.by == 0 ? Chain(exponent, Apply("power", base, exponent - 1.0)) : Chain(f.y, Log(base));
}

// 1 - x * x, with a value that is accurate near 1 and a slope that is accurate near 0.
Value OneMinusSquare(Value x) {
  return Where(Less(Abs(x), 0.5), 1.0 - x * x, (1.0 - x) * (1.0 + x));
}

// a / hypot(a, b) is a primitive because its slope, by the quotient rule, cancels when a >> b.
Value Cosine(Value a, Value b) { return Apply("direction_cosine", a, b); }

Value OverHypot(Value numerator, const Application& f) {
  return Chain(numerator, 1.0 / Apply("hypot", f.x[0], f.x[1]));
}

Value CosinePartial(const Application& f) {
  const Value sine = Cosine(f.x[1], f.x[0]);
  return OverHypot(f.by == 0 ? sine * sine : -(f.y * sine), f);
}

Value Atan2Partial(const Application& f) {
  return OverHypot(f.by == 0 ? Cosine(f.x[1], f.x[0]) : -Cosine(f.x[0], f.x[1]), f);
}

Value ErfPartial(const Application& f) {
  return 2 * std::numbers::inv_sqrtpi * Exp(-(f.x[0] * f.x[0]));
}

// For an operation whose later operands say how often to differentiate by each of the earlier.
Value NextDerivative(absl::string_view op, const Application& f) {
  std::vector<Value> operands(f.x.begin(), f.x.end());
  Value& count = operands[operands.size() / 2 + f.by];
  count = count + 1.0;
  const Value order = std::accumulate(operands.begin() + std::ssize(operands) / 2, operands.end(),
                                      FullLike(count, 0));
  return Map(absl::StrCat(op, IsUniform(order, 3) ? "_third" : ""), operands);
}

Value NoDerivative(const Application& f) { return FullLike(f.y, NAN); }

Value ArcMomentPartial(const Application& f) {
  const Value kappa = f.x[0], start = f.x[1], n = f.x[2];
  if (f.by == 0) return Apply("arc_moment", kappa, start, n + 1.0);
  const Value lower_moment = Chain(n, Apply("arc_moment", kappa, start, n - 1.0));
  return Apply("sin", start) * (lower_moment + kappa * f.y) -
         Where(Equal(n, 0), std::numbers::inv_pi, FullLike(n, 0));
}

// clang-format off
const ScalarOp kMathOps[] = {
    {.name = "exp", .opencl = "exp($0)", .opencl_without_branches = "gp_exp($0)", .cost = 25,
     .partial = [](const Application& f) { return f.y; },
     .fold = [](double a, double) { return std::exp(a); }},
    {.name = "expm1", .opencl = "expm1($0)", .cost = 30,
     .partial = [](const Application& f) { return Exp(f.x[0]); }},
    {.name = "log", .opencl = "log($0)", .cost = 35,
     .partial = [](const Application& f) { return 1.0 / f.x[0]; },
     .fold = [](double a, double) { return std::log(a); }},
    {.name = "log1p", .opencl = "log1p($0)", .cost = 40,
     .partial = [](const Application& f) { return 1.0 / (1.0 + f.x[0]); },
     .fold = [](double a, double) { return std::log1p(a); }},
    {.name = "sqrt", .opencl = "sqrt($0)", .cost = 12,
     .partial = [](const Application& f) { return 0.5 / (f.y + 0.0); },  // +inf at -0 too.
     .fold = [](double a, double) { return std::sqrt(a); }},
    {.name = "power", .arity = 2, .opencl = "pow($0, $1)", .cost = 100, .partial = PowerPartial},
    {.name = "sin", .opencl = "sin($0)", .cost = 30,
     .partial = [](const Application& f) { return Apply("cos", f.x[0]); }},
    {.name = "cos", .opencl = "cos($0)", .cost = 30,
     .partial = [](const Application& f) { return -Apply("sin", f.x[0]); }},
    {.name = "tanh", .opencl = "tanh($0)", .cost = 40,
     .partial = [](const Application& f) {
       return 4.0 * SigmoidSlope(2.0 * f.x[0]); }},
    {.name = "floor", .opencl = "floor($0)"},

    {.name = "exp2", .opencl = "exp2($0)", .cost = 25,
     .partial = [](const Application& f) { return std::numbers::ln2 * f.y; }},
    {.name = "log2", .opencl = "log2($0)", .cost = 35,
     .partial = [](const Application& f) { return std::numbers::log2e / f.x[0]; }},
    {.name = "log10", .opencl = "log10($0)", .cost = 35,
     .partial = [](const Application& f) { return std::numbers::log10e / f.x[0]; }},
    {.name = "cbrt", .opencl = "cbrt($0)", .cost = 40,
     .partial = [](const Application& f) { return 1.0 / 3 / f.y / f.y; }},
    {.name = "hypot", .arity = 2, .opencl = "hypot($0, $1)", .cost = 30,
     .partial = [](const Application& f) { return Cosine(f.x[f.by], f.x[1 - f.by]); }},
    {.name = "direction_cosine", .arity = 2, .opencl = "gp_direction_cosine($0, $1)", .cost = 40,
     .partial = CosinePartial},
    {.name = "tan", .opencl = "tan($0)", .cost = 50,
     .partial = [](const Application& f) { return 1.0 + f.y * f.y; }},
    {.name = "asin", .opencl = "asin($0)", .cost = 50,
     .partial = [](const Application& f) { return 1.0 / Sqrt(OneMinusSquare(f.x[0])); }},
    {.name = "acos", .opencl = "acos($0)", .cost = 50,
     .partial = [](const Application& f) { return -1.0 / Sqrt(OneMinusSquare(f.x[0])); }},
    {.name = "atan", .opencl = "atan($0)", .cost = 50,
     .partial = [](const Application& f) { return 1.0 / (1.0 + f.x[0] * f.x[0]); }},
    {.name = "atan2", .arity = 2, .opencl = "atan2($0, $1)", .cost = 60, .partial = Atan2Partial},
    {.name = "sinh", .opencl = "sinh($0)", .cost = 45,
     .partial = [](const Application& f) { return Apply("cosh", f.x[0]); }},
    {.name = "cosh", .opencl = "cosh($0)", .cost = 40,
     .partial = [](const Application& f) { return Apply("sinh", f.x[0]); }},
    {.name = "asinh", .opencl = "asinh($0)", .cost = 70,
     .partial = [](const Application& f) { return 1.0 / Apply("hypot", f.x[0], 1.0); }},
    {.name = "acosh", .opencl = "acosh($0)", .cost = 70,
     .partial = [](const Application& f) {
       return 1.0 / (Sqrt(f.x[0] - 1.0) * Sqrt(f.x[0] + 1.0)); }},
    {.name = "atanh", .opencl = "atanh($0)", .cost = 60,
     .partial = [](const Application& f) { return 1.0 / OneMinusSquare(f.x[0]); }},
    {.name = "ceil", .opencl = "ceil($0)"},
    {.name = "round", .opencl = "rint($0)"},
    {.name = "trunc", .opencl = "trunc($0)"},
    {.name = "fmod", .arity = 2, .opencl = "fmod($0, $1)", .cost = 40,
     .partial = [](const Application& f) {
       return f.by == 0 ? FullLike(f.y, 1) : Apply("round", (f.y - f.x[0]) / f.x[1]); }},

    {.name = "log_ratio", .arity = 2, .opencl = "gp_log_ratio($0, $1)", .cost = 55,
     .partial = [](const Application& f) { return (f.by == 0 ? 1.0 : -1.0) / f.x[f.by]; }},
    {.name = "xlogy", .arity = 2, .opencl = "gp_xlogy($0, $1)", .cost = 40,
     .partial = [](const Application& f) {
       return f.by == 0 ? Log(f.x[1]) : Chain(f.x[0], 1.0 / f.x[1]); }},
    {.name = "xlog1py", .arity = 2, .opencl = "gp_xlog1py($0, $1)", .cost = 45,
     .partial = [](const Application& f) {
       return f.by == 0 ? Apply("log1p", f.x[1]) : Chain(f.x[0], 1.0 / (1.0 + f.x[1])); }},
    {.name = "erf", .opencl = "erf($0)", .cost = 60, .partial = ErfPartial},
    {.name = "erfc", .opencl = "erfc($0)", .cost = 80,
     .partial = [](const Application& f) { return -ErfPartial(f); }},
    {.name = "ndtri", .opencl = "gp_ndtri($0)", .cost = 800,
     .partial = [](const Application& f) {
       return std::sqrt(2 * std::numbers::pi) * Exp(0.5 * (f.y * f.y)); }},
    {.name = "gamma", .opencl = "tgamma($0)", .cost = 200,
     .partial = [](const Application& f) { return f.y * Digamma(f.x[0]); }},
};

const ScalarOp kRestrictedOps[] = {
    // A constant to reverse mode alone, for a value that the result does not depend on.
    {.name = "forward_only", .opencl = "$0", .cost = 0,
     .partial = [](const Application& f) { return FullLike(f.y, 1); }},
    // The first operand, with a further slope in the second, which the third gives.
    {.name = "with_slope", .arity = 3, .opencl = "$0", .cost = 0,
     .partial = [](const Application& f) { return f.by == 1 ? f.x[2] : FullLike(f.y, f.by == 0); }},
    // The first operand, or 0 where it is infinite and the second, its weight, is 0.
    {.name = "unless_dropped", .arity = 2, .opencl = "$1 == 0 && fabs($0) == INFINITY ? ($T)0 : $0",
     .partial = [](const Application& f) { return FullLike(f.y, f.by == 0); }},
    // The second operand is decay(x), or for softplus its log1p.
    {.name = "decay", .opencl = "exp(-fabs($0))",
     .opencl_without_branches = "gp_exp(-fabs($0))", .cost = 25},
    {.name = "log1p_of_share", .opencl = "gp_log1p_of_share($0, 0)",
     .opencl_without_branches = "gp_log1p_of_share($0, 1)", .cost = 25},
    {.name = "softplus", .arity = 2, .opencl = "fmax($0, ($T)0) + $1", .cost = 2,
     .partial = [](const Application& f) { return Sigmoid(f.x[0]); }},
    {.name = "sigmoid", .arity = 2, .opencl = "($0 < 0 ? $1 : ($T)1) / (1 + $1)",
     .opencl_without_branches = "gp_share($0 < 0 ? $1 : ($T)1, 1 + $1)", .cost = 12,
     .partial = [](const Application& f) { return SigmoidSlope(f.x[0]); }},
    {.name = "sigmoid_slope", .arity = 2, .opencl = "$1 / ((1 + $1) * (1 + $1))", .cost = 12,
     .partial = [](const Application& f) { return -f.y * Apply("tanh", 0.5 * f.x[0]); }},
    // The second operand is normal_tail(x).
    {.name = "normal_tail", .opencl = "($T)0.5 * erfc(($T)M_SQRT1_2 * fabs($0))", .cost = 80},
    {.name = "log_ndtr", .arity = 2, .opencl = "gp_log_ndtr($0, $1)", .cost = 100,
     .partial = [](const Application& f) { return Apply("inverse_mills", f.x[0], f.x[1]); }},
    {.name = "inverse_mills", .arity = 2, .opencl = "gp_inverse_mills($0, $1)", .cost = 90,
     .partial = [](const Application& f) { return -Chain(f.y, MillsGap(f)); }},
    {.name = "mills_gap", .arity = 2, .opencl = "gp_mills_gap($0, $1)", .cost = 90,
     .partial = [](const Application& f) {
       return 1.0 - Chain(f.y, Apply("inverse_mills", f.x[0], f.x[1])); }},
    // The second operand is log(x).
    {.name = "lgamma", .arity = 2, .opencl = "gp_lgamma($0, $1)", .cost = 60,
     .partial = [](const Application& f) { return Digamma(f.x[0]); },
     .fold = [](double a, double) { int sign = 0; return lgamma_r(a, &sign); }},
    {.name = "digamma", .arity = 2, .opencl = "gp_digamma($0, $1)", .cost = 55,
     .partial = [](const Application& f) { return Apply("trigamma", f.x[0]); }},
    // For x from 10. Its caller gives it a slope.
    {.name = "stirling_series", .opencl = "gp_stirling_series($0)", .cost = 20},
    // Orders 1 and 2 of polygamma, in forms that the CPU computes in vectors.
    {.name = "trigamma", .opencl = "gp_trigamma($0)", .cost = 100,
     .partial = [](const Application& f) { return Apply("tetragamma", f.x[0]); }},
    {.name = "tetragamma", .opencl = "gp_tetragamma($0)", .cost = 120,
     .partial = [](const Application& f) { return Apply("polygamma", 3, f.x[0]); }},
    // In these two the operand n is a whole number.
    {.name = "ldexp", .arity = 2, .opencl = "gp_ldexp($0, $1)", .cost = 10,
     .partial = [](const Application& f) { return Apply("ldexp", 1.0, f.x[1]); }},
    {.name = "polygamma", .arity = 2, .opencl = "gp_polygamma($0, $1)", .cost = 400,
     .partial = [](const Application& f) { return Apply("polygamma", f.x[0] + 1.0, f.x[1]); }},
    // For abs(x) up to 1/4.
    {.name = "log1pmx", .opencl = "gp_log1pmx($0)", .cost = 30,
     .partial = [](const Application& f) { return -f.x[0] / (1.0 + f.x[0]); }},
    // These have three derivatives, and NaN for a fourth. Their last operands count those taken.
    {.name = "beta_tail", .arity = 6, .opencl = "gp_beta_tail($0, $1, $2, $3, $4, $5)",
     .cost = 2000,
     .partial = [](const Application& f) { return NextDerivative("beta_tail", f); }},
    {.name = "bessel_series", .arity = 4, .opencl = "gp_bessel_series($0, $1, $2, $3)",
     .cost = 1000,
     .partial = [](const Application& f) { return NextDerivative("bessel_series", f); }},
    {.name = "debye_series", .arity = 4, .opencl = "gp_debye_series($0, $1, $2, $3)", .cost = 1000,
     .partial = [](const Application& f) { return NextDerivative("debye_series", f); }},
    {.name = "beta_tail_third", .arity = 6,
     .opencl = "gp_third_derivative(gp_beta_tail($0, $1, $2, $3, $4, $5))",
     .cost = 5000, .partial = NoDerivative},
    {.name = "bessel_series_third", .arity = 4,
     .opencl = "gp_third_derivative(gp_bessel_series($0, $1, $2, $3))",
     .cost = 2500, .partial = NoDerivative},
    {.name = "debye_series_third", .arity = 4,
     .opencl = "gp_third_derivative(gp_debye_series($0, $1, $2, $3))",
     .cost = 2500, .partial = NoDerivative},
    {.name = "arc_moment", .arity = 3, .opencl = "gp_arc_moment($0, $1, $2)", .cost = 2000,
     .partial = ArcMomentPartial},
};
// clang-format on

}  // namespace

Value Softplus(Value x) {
  return Apply("softplus", x, Apply("log1p_of_share", ApplyEven("decay", x)));
}
Value Sigmoid(Value x) { return Apply("sigmoid", x, ApplyEven("decay", x)); }
Value LogNdtr(Value x) { return Apply("log_ndtr", x, ApplyEven("normal_tail", x)); }
Value InverseMills(Value x) { return Apply("inverse_mills", x, ApplyEven("normal_tail", x)); }
Value Lgamma(Value x) { return Apply("lgamma", x, StopGradient(Log(x))); }
Value Digamma(Value x) { return Apply("digamma", x, StopGradient(Log(x))); }

absl::Span<const ScalarOp> MathOps() { return kMathOps; }
absl::Span<const ScalarOp> RestrictedOps() { return kRestrictedOps; }

}  // namespace gradport
