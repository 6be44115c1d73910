#include "core/library/special.h"

#include <numbers>
#include <ranges>

#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

// Of 1 / x**15, 1 / x**13, ..., 1 / x.
constexpr double kStirlingTerms[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                                     -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};

Value StirlingSeries(Value x) {
  const Value square = Square(1.0 / x);
  Value slope;
  for (int power = 15; const double term : kStirlingTerms) {
    slope = (slope ? slope - power * term : FullLike(x, -power * term)) * square;
    power -= 2;
  }
  return WithSlopes(Apply("stirling_series", x), {{x, slope}});
}

// StirlingSeries(x + n) - StirlingSeries(x), as a divided difference, so that n may be tiny.
Value StirlingStep(Value x, Value n) {
  const Value u = 1.0 / (x + n);
  const Value v = 1.0 / x;
  Value sum = FullLike(u, kStirlingTerms[0]);
  Value slope = FullLike(u, 0);
  for (const double term : kStirlingTerms | std::views::drop(1)) {
    slope = slope * Square(v) + sum;
    sum = sum * Square(u) + term;
  }
  return -(n * u * v) * (sum + v * (u + v) * slope);
}

// LogRising with its relative accuracy where x is small and n much smaller. A density adds it to
// larger terms, and is spared the cost.
Value FineLogRising(Value x, Value n) {
  const Value close = Less(x, 2 * kStirlingFrom) & Less(2.0 * Abs(n), x);
  Value excess = n / x;  // Over 1, of the product of 1 + n / (x + k).
  for (int k = 1; k < kStirlingFrom; ++k) excess = excess + (1.0 + excess) * (n / (x + k));
  return LogRising(Where(close, x + kStirlingFrom, x), n) - Where(close, Log1p(excess), 0.0);
}

template <Value (*rising)(Value, Value)>
Value LogBetaBy(Value a, Value b) {
  const Value ascending = Less(a, b);
  const Value smaller = Where(ascending, a, b);
  const Value larger = Where(ascending, b, a);
  return Where(Equal(larger, kInfinity), -kInfinity, Lgamma(smaller) - rising(larger, smaller));
}

template <Value (*rising)(Value, Value)>
Value LogChooseBy(Value n, Value k) {
  const Value few = Less(2.0 * k, n);
  const Value smaller = Where(few, k, n - k);
  return rising(Where(few, n - k, k) + 1.0, smaller) -
         rising(Scalar(n.graph(), 1, n.dtype()), smaller);
}

// Factors out the component that weighs more. No logarithm of a weight reaches the result, so the
// slope in theta is right at 0 and 1 too.
Value LogMix(Value theta, Value a, Value b) {
  if (IsProbability(theta)) return LogAddExp(LogOf(theta) + a, Log1pOf(-theta) + b);
  const Value first = Less(0, theta) & LessEqual(Log1p(-theta) + b, Log(theta) + a);
  const Value major = Where(first, a, b);
  const Value minor = Where(first, b, a);
  const Value major_weight = Where(first, theta, 1.0 - theta);
  const Value minor_weight = Where(first, 1.0 - theta, theta);
  const double largest_exponent = theta.dtype() == DType::kFloat32 ? 88 : 709;
  const Value gap = Where(Equal(minor, -kInfinity), -kInfinity,
                          Apply("minimum", minor - major, largest_exponent));
  const Value mixed =
      major + Where(Less(minor_weight, 0.5), Log1p(minor_weight * Apply("expm1", gap)),
                    Log(major_weight + minor_weight * Exp(gap)));
  return Require(mixed, LessEqual(0, theta) & LessEqual(theta, 1), theta,
                 "theta of log_mix must be between 0 and 1");
}

Value Beta(Value a, Value b) {
  const auto sign_of_gamma = [](Value x) {
    return Where(Less(x, 0) & Less(1, Apply("remainder", x, 2.0)), -1, 1);
  };
  return sign_of_gamma(a) * sign_of_gamma(b) * sign_of_gamma(a + b) *
         Exp(LogBetaBy<FineLogRising>(a, b));
}

Value Polygamma(Value n, Value x) {
  RequireIntegers(n, "n");
  return Require(Apply("polygamma", n, x), LessEqual(0, n) & LessEqual(n, 100), n,
                 "n of polygamma must be between 0 and 100");
}

}  // namespace

Value WithSlopes(Value value, std::initializer_list<Slope> slopes) {
  value = StopGradient(value);
  for (const Slope& slope : slopes) {
    if (!slope.in->fixed) value = Apply("with_slope", value, slope.in, slope.is);
  }
  return value;
}

Value Ndtr(Value x) {
  return WithLog(0.5 * Apply("erfc", x * (-std::numbers::sqrt2 / 2)), LogNdtr(x));
}

Value Log1mExp(Value x) {
  return Where(Less(-std::numbers::ln2, x), Log(0.0 - Apply("expm1", x)), Log1p(-Exp(x)));
}

Value LogChanceOfEvent(Value hazard, Value log_hazard) {
  const Value square = Square(hazard);
  // The series of log((1 - exp(-h)) / h).
  const Value correction =
      square * (1.0 / 24 + square * (-1.0 / 2880 + square / 181440.0)) - 0.5 * hazard;
  return Where(Less(hazard, 0.03), log_hazard + correction, Log1mExp(-hazard));
}

Value LogAddExp(Value a, Value b) {
  const Value larger = Where(Less(a, b), b, a);
  const Value smaller = Where(Less(a, b), a, b);
  // Equal infinities have no difference.
  return Where(Equal(smaller, kInfinity), 0.5 * (a + b),
               Where(Equal(a, -kInfinity) & Equal(b, -kInfinity), -kInfinity,
                     larger + Softplus(smaller - larger)));
}

Value LogDiffExp(Value a, Value b) { return Where(Equal(b, -kInfinity), a, a + Log1mExp(b - a)); }

Value Logit(Value p) {
  const Value centred = 2.0 * p - 1.0;
  return Where(Less(Abs(centred), 0.5), 2.0 * Apply("atanh", centred), LogOf(p) - Log1pOf(-p));
}

Value Log1pSquare(Value x) {
  const Value huge = Less(1e9, Abs(x));  // Its square may overflow, and the 1 is lost anyway.
  return Where(huge, 2, 1) * Log1p(Where(huge, Abs(x) - 1.0, Square(x)));
}

Value StirlingError(Value x) {
  return Where(Less(x, kStirlingFrom), Lgamma(x) - (x - 0.5) * Log(x) + x - kLogSqrtTwoPi,
               StirlingSeries(x));
}

Value LogRising(Value x, Value n) {
  const Value end = x + n;
  const Value series = (x - 0.5) * Log1p(n / x) + n * (Log(end) - 1.0) + StirlingStep(x, n);
  return Where(Less(Apply("minimum", x, end), kStirlingFrom), Lgamma(end) - Lgamma(x), series);
}

Value LogBeta(Value a, Value b) { return LogBetaBy<LogRising>(a, b); }

Value LogChoose(Value n, Value k) { return LogChooseBy<LogRising>(n, k); }

Value PoissonPeak(Value k) {
  return Where(Less(k, kStirlingFrom), Where(Equal(k, 0), 0.0, k * Log(k)) - k - Lgamma(k + 1.0),
               -StirlingSeries(k) - 0.5 * Log(k) - kLogSqrtTwoPi);
}

Value PoissonFall(Value k, Value gap, Value log_ratio) {
  return Where(Less(4.0 * Abs(gap), k), k * Apply("log1pmx", gap / k),
               Where(Equal(k, 0), 0.0, k * log_ratio) - gap);
}

Value PoissonLogMass(Value k, Value rate, Value time) {
  return PoissonFall(k, rate * time - k, LogRatio(time, k / rate)) + PoissonPeak(k);
}

Value BinomialLogMass(Value successes, Value failures, Value p) {
  const Value trials = successes + failures;
  const Value q = Complement(p);
  const Value gap = failures * p - successes * q;
  return PoissonFall(successes, gap, LogRatio(p, successes / trials)) +
         PoissonFall(failures, -gap, LogRatio(q, failures / trials)) -
         (PoissonPeak(trials) - PoissonPeak(successes) - PoissonPeak(failures));
}

FunctionGroup SpecialFunctions() {
  return {
      "Special functions",
      {
          {"sigmoid, expit, inv_logit", "x", "1 / (1 + exp(-x))", Sigmoid},
          {"logit", "p", "log(p / (1 - p))", OfFloats(Logit)},
          {"softplus, log1p_exp", "x", "log(1 + exp(x))", Softplus},
          {"log_expit, log_inv_logit, log_sigmoid", "x", "log(sigmoid(x))", OfFloats(LogSigmoid)},
          {"log1m_inv_logit", "x", "log(1 - sigmoid(x))", [](Value x) { return -Softplus(x); }},
          {"log_inv_logit_diff", "a, b", "log(sigmoid(a) - sigmoid(b))",
           OfFloats(
               [](Value a, Value b) { return LogSigmoid(a) - Softplus(b) + Log1mExp(b - a); })},
          {"inv_cloglog", "x", "1 - exp(-exp(x))",
           [](Value x) { return -Apply("expm1", -Exp(x)); }},
          {"log1m_exp", "x", "log(1 - exp(x))", OfFloats(LogComplement)},
          {"logaddexp", "a, b", "log(exp(a) + exp(b))", OfFloats(LogAddExp)},
          {"log_diff_exp", "a, b", "log(exp(a) - exp(b))", OfFloats(LogDifference)},
          {"log_mix", "theta, a, b",
           "log(theta * exp(a) + (1 - theta) * exp(b)). Its slope in theta is right at 0 and 1 "
           "too, where logsumexp(log(w) + a) gives 0 for a weight of 0.",
           OfFloats(LogMix)},
          {"xlogy, lmultiply, multiply_log", "x, y", "x * log(y), and 0 where x is 0.", Xlogy},
          {"xlog1py", "x, y", "x * log(1 + y), and 0 where x is 0.", Xlog1py},
          {"erf", "x", "The error function.", Primitive("erf")},
          {"erfc", "x", "1 - erf(x)", Primitive("erfc")},
          {"ndtr, Phi", "x", "The standard normal distribution function.", OfFloats(Ndtr)},
          {"log_ndtr", "x", "log(Phi(x))", LogNdtr},
          {"ndtri, inv_Phi", "p", "The standard normal quantile.", Primitive("ndtri")},
          {"Phi_approx", "x", "sigmoid(0.07056 * x**3 + 1.5976 * x)",
           OfFloats([](Value x) { return Sigmoid(x * (0.07056 * Square(x) + 1.5976)); })},
          {"gamma, tgamma", "x", "The gamma function.", Primitive("gamma")},
          {"gammaln, lgamma", "x", "log(abs(gamma(x)))", Lgamma},
          {"digamma, psi", "x", "The derivative of lgamma.", Digamma},
          {"trigamma", "x", "The derivative of digamma.", Primitive("trigamma")},
          {"polygamma", "n, x", "Derivative n of digamma, for an integer n up to 100.", Polygamma},
          {"beta", "a, b", "gamma(a) * gamma(b) / gamma(a + b)", OfFloats(Beta)},
          {"betaln, lbeta", "a, b", "log(abs(beta(a, b)))", OfFloats(LogBetaBy<FineLogRising>)},
          {"lchoose, binomial_coefficient_log", "n, k", "The log of n choose k, for reals too.",
           OfFloats(LogChooseBy<FineLogRising>)},
      }};
}

}  // namespace gradport
