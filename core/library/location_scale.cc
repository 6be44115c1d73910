// Distributions on the whole real line, and the uniform.

#include <numbers>

#include "core/library/arrays.h"
#include "core/library/distribution.h"
#include "core/library/incomplete_beta.h"
#include "core/library/special.h"

namespace gradport {
namespace {

using enum Domain;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kLogPi = 1.1447298858494001741;

Value StandardNormal(Value z) { return -0.5 * Square(z) - kLogSqrtTwoPi; }

// abs(z), but with the right-hand slope at 0, for functions that are smooth there.
Value Distance(Value z) { return Where(Less(z, 0), -z, z); }

// Beyond this, rounding hides how Student's distribution differs from the normal.
Value FiniteDegrees(Value nu) {
  return Where(Equal(nu, kInfinity), nu.dtype() == DType::kFloat32 ? 1e30 : 1e300, nu);
}

// Written about the normal limit, where the slope in nu would otherwise be lost to rounding.
Value StandardT(Value z, Value nu) {
  const Value half = 0.5 * nu;
  const Value constant =
      half * Apply("log1pmx", 1.0 / nu) + (StirlingError(half + 0.5) - StirlingError(half));
  const Value small_constant = Lgamma(half + 0.5) - Lgamma(half) - 0.5 * Log(half);
  const Value ratio = Square(z) / nu;
  const Value log_term = Log1pSquare(z / Sqrt(nu));
  const Value decay =
      Where(Less(ratio, 0.25), 0.5 * Square(z) + half * Apply("log1pmx", ratio), half * log_term);
  return Where(Less(half, kStirlingFrom), small_constant, constant) - kLogSqrtTwoPi -
         (decay + 0.5 * log_term);
}

// z**2 / (nu + z**2) is beta(1 / 2, nu / 2). Near the middle, its lower tail over abs(z) is smooth.
Tails StudentTails(Value y, Value degrees, Value mu, Value sigma) {
  const Value nu = FiniteDegrees(degrees);
  const Value z = (y - mu) / sigma;
  const Value distance = Distance(z);
  const Value log_density = StandardT(z, nu);
  const NearTail near =
      NearerTail(EndAt(FullLike(nu, 0.5), 0.5 * Square(z), 2.0 * Log(distance) - ln2),
                 EndAtItsShape(0.5 * nu), log_density + Log(1.0 / distance + distance / nu) + ln2);
  const Value middle = distance * (1.0 + Square(z) / nu) * Exp(log_density + near.log_ratio);
  return FromOneTail(Less(z, 0), Where(near.is_lower, Log(0.5 - middle), near.log_share - ln2));
}

// The mass from `angle` to pi, over pi times the density at `angle`.
Value Arc(Value kappa, Value angle) { return Apply("arc_moment", kappa, angle, 0.0); }

// The log of 2 pi times the density.
Value VonMisesHeight(Value angle, Value kappa) {
  return -2.0 * kappa * Square(Apply("sin", 0.5 * angle)) - Log(Arc(kappa, FullLike(kappa, 0)));
}

Tails VonMisesTails(Value y, Value mu, Value kappa) {
  const Value angle = Distance(y - mu);
  const Value height = VonMisesHeight(angle, kappa);
  const Value arc = Where(Less(pi, angle), 0.0, 0.5 * Arc(kappa, angle));
  // Near the mean a tail is 1/2 less a series, whose slopes in kappa do not cancel.
  const Value square = Square(angle), spread = kappa * square;
  const Value central = Less(square + spread, 1e-4);
  const Value series =
      1.0 - spread * (1.0 / 6 - (square + 3.0 * spread) / 120.0 +
                      (Square(square) + 15.0 * spread * (square + spread)) / 5040.0);
  const Value share = Where(
      central, 0.5 - angle * series / (2 * pi * Arc(kappa, FullLike(kappa, 0))), arc * Exp(height));
  const Value log_share = Where(central, Log(share), Log(arc) + height);
  return Choose(Less(y - mu, 0), {log_share, Log1p(-share), share},
                {Log1p(-share), log_share, 1.0 - share});
}

Value SkewDoubleExponential(Value y, Value mu, Value sigma, Value tau) {
  const Value z = (y - mu) / sigma;
  return ln2 + Log(tau) + Log1p(-tau) - Log(sigma) -
         2.0 * Abs(z) * Where(Less(z, 0), 1.0 - tau, tau);
}

Tails SkewDoubleExponentialTails(Value y, Value mu, Value sigma, Value tau) {
  const Value z = (y - mu) / sigma;
  const Value below = Less(z, 0);
  const Value left = 2.0 * (1.0 - tau) * z;
  const Value right = -2.0 * tau * z;
  const Value share = Where(below, tau * Exp(left), tau - (1.0 - tau) * Apply("expm1", right));
  const Value rest = (1.0 - tau) * Exp(right);
  const Value upper = Log1p(-tau) + right;
  return Choose(
      below, {Log(tau) + left, Log1p(-share), share},
      Choose(Less(share, 0.5), {Log(share), upper, share}, {Log1p(-rest), upper, 1.0 - rest}));
}

// log(exp(s * s / 2 - s * z) * Phi(z - s)). Below z = s the two factors nearly cancel.
Value ExpModTerm(Value z, Value s) {
  const Value w = z - s;
  return Where(Less(w, 0), StandardNormal(z) - Log(InverseMills(w)),
               s * (0.5 * s - z) + LogNdtr(w));
}

Tails ExpModNormalTails(Value y, Value mu, Value sigma, Value lambda) {
  const Value z = (y - mu) / sigma;
  const Value s = lambda * sigma;
  const Value term = ExpModTerm(z, s);
  const Value log_share =
      Where(Less(z, 0), Log(InverseMills(z) / InverseMills(z - s)), term - LogNdtr(z));
  const Value lower = LogNdtr(z) + Log1mExp(log_share);
  const Value is_lower = Less(lower, -ln2) & Less(z, 3);
  return FromOneTail(is_lower, Where(is_lower, lower, LogAddExp(LogNdtr(-z), term)));
}

Value RequireInterval(Value value, Value alpha, Value beta) {
  const Value width = beta - alpha;
  return Require(value, Less(0, width) & Less(width, kInfinity), width,
                 "beta - alpha of uniform must be positive and finite");
}

Value Uniform(Value y, Value alpha, Value beta) {
  const Value inside = Where(Apply("isnan", y), y, -Log(beta - alpha));
  return RequireInterval(Where(Less(y, alpha) | Less(beta, y), -kInfinity, inside), alpha, beta);
}

Tails UniformTails(Value y, Value alpha, Value beta) {
  const Value is_lower = Less(y - alpha, beta - y);
  const Value share = Where(is_lower, y - alpha, beta - y) / (beta - alpha);
  return FromShare(is_lower, RequireInterval(Where(Less(share, 0), 0.0, share), alpha, beta));
}

}  // namespace

FunctionGroup LocationScaleDistributions() {
  const Parameter y{"y"};
  const Parameter mu{"mu"};
  const Parameter sigma{"sigma", kPositive};
  return GroupOf(
      "Distributions on the real line",
      {
          {"std_normal", "Mean 0 and variance 1.", {y}, StandardNormal, NormalTails},
          {"normal",
           "Mean mu and standard deviation sigma.",
           {y, mu, sigma},
           [](Value y, Value mu, Value sigma) {
             return -0.5 * Square((y - mu) / sigma) - Log(sigma) - kLogSqrtTwoPi;
           },
           [](Value y, Value mu, Value sigma) { return NormalTails((y - mu) / sigma); }},
          {"student_t",
           "nu degrees of freedom; normal where nu is inf.",
           {y, {"nu", kPositiveOrInfinite}, mu, sigma},
           [](Value y, Value nu, Value mu, Value sigma) {
             return StandardT((y - mu) / sigma, FiniteDegrees(nu)) - Log(sigma);
           },
           StudentTails},
          {"cauchy",
           "Median mu and scale sigma.",
           {y, mu, sigma},
           [](Value y, Value mu, Value sigma) {
             return -Log1pSquare((y - mu) / sigma) - Log(sigma) - kLogPi;
           },
           [](Value y, Value mu, Value sigma) {
             return FromShare(Less(y - mu, 0), Apply("atan2", sigma, Distance(y - mu)) / pi);
           }},
          {"logistic",
           "Mean mu and scale sigma.",
           {y, mu, sigma},
           [](Value y, Value mu, Value sigma) {
             const Value distance = Distance((y - mu) / sigma);
             return -distance - 2.0 * Softplus(-distance) - Log(sigma);
           },
           [](Value y, Value mu, Value sigma) {
             const Value z = (y - mu) / sigma;
             return Tails{LogSigmoid(z), LogSigmoid(-z), Sigmoid(z)};
           }},
          {"double_exponential",
           "Laplace's distribution, with mean mu and scale sigma.",
           {y, mu, sigma},
           [](Value y, Value mu, Value sigma) { return -Abs(y - mu) / sigma - Log(sigma) - ln2; },
           [](Value y, Value mu, Value sigma) {
             const Value z = (y - mu) / sigma;
             return FromOneTail(Less(z, 0), -Distance(z) - ln2);
           }},
          {"skew_double_exponential",
           "The asymmetric Laplace distribution, whose quantile tau is mu.",
           {y, mu, sigma, {"tau", kOpenProbability}},
           SkewDoubleExponential,
           SkewDoubleExponentialTails},
          {"gumbel",
           "The distribution of maxima, with mode mu and scale beta.",
           {y, mu, {"beta", kPositive}},
           [](Value y, Value mu, Value beta) {
             const Value z = (y - mu) / beta;
             return Where(Equal(z, -kInfinity), z, -z - Exp(-z)) - Log(beta);
           },
           [](Value y, Value mu, Value beta) { return FromReversedHazard((mu - y) / beta); }},
          {"skew_normal",
           "Location xi, scale omega and shape alpha.",
           {y, {"xi"}, {"omega", kPositive}, {"alpha"}},
           [](Value y, Value xi, Value omega, Value alpha) {
             const Value z = (y - xi) / omega;
             return StandardNormal(z) + LogNdtr(alpha * z) - Log(omega) + ln2;
           }},
          {"exp_mod_normal",
           "A normal plus an exponential of rate lambda.",
           {y, mu, sigma, {"lambda", kPositive}},
           [](Value y, Value mu, Value sigma, Value lambda) {
             return Log(lambda) + ExpModTerm((y - mu) / sigma, lambda * sigma);
           },
           ExpModNormalTails},
          {"von_mises",
           "The distribution of an angle, with mode mu and concentration kappa. Its tails end at "
           "mu - pi and mu + "
           "pi.",
           {y, mu, {"kappa", kNonNegative}},
           [](Value y, Value mu, Value kappa) {
             return VonMisesHeight(y - mu, kappa) - 2 * kLogSqrtTwoPi;
           },
           VonMisesTails},
          {"uniform",
           "From alpha to beta; -inf outside.",
           {y, {"alpha"}, {"beta"}},
           Uniform,
           UniformTails},
      });
}

}  // namespace gradport
