// Continuous distributions that are bounded below.

#include <numbers>

#include "core/library/arrays.h"
#include "core/library/distribution.h"
#include "core/library/incomplete_beta.h"
#include "core/library/special.h"

namespace gradport {
namespace {

using enum Domain;

// Unlike maximum, it keeps the whole slope at 0.
Value AtLeastZero(Value y) { return Where(Less(y, 0), 0.0, y); }

// For a density that tends to 0 at an end of its support, where its formula is inf - inf.
Value ZeroAtInfinity(Value y, Value log_density) {
  return Where(IsTruly(y, kInfinity), -kInfinity, log_density);
}
Value ZeroAtEnds(Value y, Value log_density) {
  return Where(IsTruly(y, 0), -kInfinity, ZeroAtInfinity(y, log_density));
}

Value Gamma(Value y, Value alpha, Value beta) {
  const Value plain = Xlogy(alpha - 1.0, y) - beta * y + (alpha * Log(beta) - Lgamma(alpha));
  const Value large = PoissonLogMass(alpha - 1.0, beta, y) + Log(beta);
  return ZeroAtInfinity(y, Where(Less(alpha, kStirlingFrom), plain, large));
}

Value InverseGamma(Value y, Value alpha, Value beta) {
  return ZeroAtEnds(y, PoissonLogMass(alpha, beta, 1.0 / y) + LogRatio(alpha, y));
}

Value Beta(Value y, Value alpha, Value beta) {
  const Value plain = Xlogy(alpha - 1.0, y) + Xlog1py(beta - 1.0, -y) - LogBeta(alpha, beta);
  const Value large = BinomialLogMass(alpha - 1.0, beta - 1.0, y) + Log(alpha + beta - 1.0);
  return Where(Less(Apply("minimum", alpha, beta), kStirlingFrom), plain, large);
}

// The hazard comes from the logarithm, which the density needs anyway. That serves at y = 0 too,
// except for the exponential.
Tails WeibullTails(Value y, Value alpha, Value sigma) {
  const Value log_hazard = alpha * Where(Less(y, 0), -kInfinity, LogRatio(y, sigma));
  return FromHazard(Where(Equal(y, 0) & Equal(alpha, 1), y / sigma, Exp(log_hazard)), log_hazard);
}

Value Weibull(Value y, Value alpha, Value sigma) {
  const Value power = Where(Equal(y, 0) & Equal(alpha, 1), 0.0, (alpha - 1.0) * LogRatio(y, sigma));
  return ZeroAtInfinity(y, LogRatio(alpha, sigma) + power + WeibullTails(y, alpha, sigma).upper);
}

Value Frechet(Value y, Value alpha, Value sigma) {
  const Value log_hazard = -alpha * LogRatio(y, sigma);
  return ZeroAtEnds(y, LogRatio(alpha, y) + log_hazard - Exp(log_hazard));
}

Value Lomax(Value excess, Value lambda, Value alpha) {
  return Where(Less(excess, 0), -kInfinity,
               LogRatio(alpha, lambda) - (alpha + 1.0) * Log1p(excess / lambda));
}

Tails LomaxTails(Value excess, Value lambda, Value alpha) {
  return ExponentialTails(Log1p(AtLeastZero(excess) / lambda), alpha);
}

// The odds of the smaller tail. As a power, they have the right slopes near y = 0.
Value LogLogisticOdds(Value y, Value alpha, Value beta) {
  const Value is_lower = Less(y, alpha);
  return Apply("power", Where(is_lower, y, alpha) / Where(is_lower, alpha, y), beta);
}

Value LogLogistic(Value y, Value alpha, Value beta) {
  const Value exponent = Where(Less(y, alpha), beta, -beta) - 1.0;
  const Value power = Where(Equal(y, 0) & Equal(beta, 1), 0.0, exponent * LogRatio(y, alpha));
  return LogRatio(beta, alpha) + power - 2.0 * Log1p(LogLogisticOdds(y, alpha, beta));
}

Tails LogLogisticTails(Value y, Value alpha, Value beta) {
  const Value time = AtLeastZero(y);
  const Value odds = LogLogisticOdds(time, alpha, beta);
  const Value log_odds = beta * LogRatio(time, alpha);
  const Value larger = -Log1p(odds);
  return Choose(Less(time, alpha), {larger + log_odds, larger, odds / (1.0 + odds)},
                {larger, larger - log_odds, 1.0 / (1.0 + odds)});
}

// A gamma variable is a scaled beta whose other shape is infinite.
BetaEnd EndlessLike(Value x) { return EndAtItsShape(Scalar(x.graph(), kInfinity, x.dtype())); }

Value StandardGamma(Value x, Value shape) { return Gamma(x, shape, FullLike(shape, 1)); }

}  // namespace

Tails GammaTails(Value y, Value shape, Value rate) {
  const Value x = rate * AtLeastZero(y);
  return TailsBetween(EndAt(shape, x, Log(x)), EndlessLike(x), StandardGamma(x, shape));
}

Tails InverseGammaTails(Value y, Value shape, Value scale) {
  const Value x = Where(LessEqual(y, 0), kInfinity, scale / y);
  return TailsBetween(EndlessLike(x), EndAt(shape, x, Log(x)), StandardGamma(x, shape));
}

Tails BetaTails(Value y, Value alpha, Value beta) {
  const Value x = Where(Less(1, y), 1.0, AtLeastZero(y));
  return TailsBetween(EndAt(alpha, x, Log(x)), EndAt(beta, 1.0 - x, Log1p(-x)),
                      Beta(x, alpha, beta));
}

FunctionGroup PositiveDistributions() {
  const Parameter y{"y", kNonNegative};
  const Parameter alpha{"alpha", kPositive};
  const Parameter beta{"beta", kPositive};
  const Parameter sigma{"sigma", kPositive};
  const Parameter nu{"nu", kPositive};
  return GroupOf(
      "Distributions bounded below",
      {
          {"exponential",
           "Rate beta.",
           {y, beta},
           [](Value y, Value beta) { return Log(beta) - beta * y; },
           ExponentialTails},
          {"lognormal",
           "log(y) is normal(mu, sigma).",
           {y, {"mu"}, sigma},
           [](Value y, Value mu, Value sigma) {
             return ZeroAtEnds(y, -0.5 * Square((LogOf(y) - mu) / sigma) - LogOf(y)) - Log(sigma) -
                    kLogSqrtTwoPi;
           },
           [](Value y, Value mu, Value sigma) {
             return NormalTails(
                 Where(Less(y, 0) | IsTruly(y, 0), -kInfinity, (LogOf(y) - mu) / sigma));
           }},
          {"gamma", "Shape alpha and rate beta.", {y, alpha, beta}, Gamma, GammaTails},
          {"chi_square",
           "nu degrees of freedom.",
           {y, nu},
           [](Value y, Value nu) { return Gamma(y, 0.5 * nu, FullLike(nu, 0.5)); },
           [](Value y, Value nu) { return GammaTails(y, 0.5 * nu, FullLike(nu, 0.5)); }},
          {"inv_gamma",
           "Shape alpha and scale beta.",
           {y, alpha, beta},
           InverseGamma,
           InverseGammaTails},
          {"inv_chi_square",
           "1 / y is chi_square(nu).",
           {y, nu},
           [](Value y, Value nu) { return InverseGamma(y, 0.5 * nu, FullLike(nu, 0.5)); },
           [](Value y, Value nu) { return InverseGammaTails(y, 0.5 * nu, FullLike(nu, 0.5)); }},
          {"scaled_inv_chi_square",
           "nu * s**2 / y is chi_square(nu).",
           {y, nu, {"s", kPositive}},
           [](Value y, Value nu, Value s) {
             return InverseGamma(y, 0.5 * nu, 0.5 * nu * Square(s));
           },
           [](Value y, Value nu, Value s) {
             return InverseGammaTails(y, 0.5 * nu, 0.5 * nu * Square(s));
           }},
          {"loglogistic",
           "Median alpha and shape beta.",
           {y, alpha, beta},
           LogLogistic,
           LogLogisticTails},
          {"weibull", "Shape alpha and scale sigma.", {y, alpha, sigma}, Weibull, WeibullTails},
          {"frechet",
           "Shape alpha and scale sigma.",
           {y, alpha, sigma},
           Frechet,
           [](Value y, Value alpha, Value sigma) {
             return FromReversedHazard(
                 Where(LessEqual(y, 0), kInfinity, -alpha * LogRatio(y, sigma)));
           }},
          {"rayleigh",
           "Scale sigma.",
           {y, sigma},
           [](Value y, Value sigma) {
             return ZeroAtEnds(y, LogOf(y) - 0.5 * Square(y / sigma)) - 2.0 * Log(sigma);
           },
           [](Value y, Value sigma) {
             const Value time = AtLeastZero(y);
             return FromHazard(0.5 * Square(time / sigma),
                               2.0 * LogRatio(time, sigma) - std::numbers::ln2);
           }},
          {"pareto",
           "Minimum y_min and shape alpha; -inf below.",
           {{"y"}, {"y_min", kPositive}, alpha},
           [](Value y, Value y_min, Value alpha) {
             return Where(Less(y, y_min), -kInfinity,
                          LogRatio(alpha, y) - alpha * LogRatio(y, y_min));
           },
           [](Value y, Value y_min, Value alpha) {
             return ExponentialTails(Where(Less(y, y_min), 0.0, LogRatio(y, y_min)), alpha);
           }},
          {"pareto_type_2",
           "Minimum mu, scale lambda and shape alpha; -inf below.",
           {{"y"}, {"mu"}, {"lambda", kPositive}, alpha},
           [](Value y, Value mu, Value lambda, Value alpha) {
             return Lomax(y - mu, lambda, alpha);
           },
           [](Value y, Value mu, Value lambda, Value alpha) {
             return LomaxTails(y - mu, lambda, alpha);
           }},
          {"beta",
           "On 0 to 1, with shapes alpha and beta.",
           {{"y", kProbability}, alpha, beta},
           Beta,
           BetaTails},
          {"beta_proportion",
           "The beta with mean mu and alpha + beta = kappa.",
           {{"y", kProbability}, {"mu", kOpenProbability}, {"kappa", kPositive}},
           [](Value y, Value mu, Value kappa) {
             return Beta(y, mu * kappa, Complement(mu) * kappa);
           },
           [](Value y, Value mu, Value kappa) {
             return BetaTails(y, mu * kappa, Complement(mu) * kappa);
           }},
      });
}

}  // namespace gradport
