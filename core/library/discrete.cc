// Distributions of counts and categories. Each formula subtracts its term of data alone last,
// where SumLogDensity looks for it.

#include "absl/strings/str_cat.h"
#include "core/library/arrays.h"
#include "core/library/constraints.h"
#include "core/library/distribution.h"
#include "core/library/incomplete_beta.h"
#include "core/library/indexing.h"
#include "core/library/special.h"

namespace gradport {
namespace {

using enum Domain;

// count * log_p, and 0 for no count even when log_p is -inf.
Value TimesCount(Value count, Value log_p) { return Where(Equal(count, 0), 0.0, count * log_p); }

Tails BernoulliTails(Value y, Value theta) {
  return FromShare(Less(y, 0), Where(Less(y, 0) | LessEqual(1, y), 0.0, theta));
}

// The count that `y` rounds down to, or 0 below that.
Value CountAt(Value y) { return Where(Less(y, 0), 0.0, Apply("floor", y)); }

// `tails`, except where y is below every count or at least the largest.
Tails InSupport(Value y, Operand largest, const Tails& tails) {
  return Choose(Less(y, 0) | LessEqual(largest, y), FromShare(Less(y, 0), FullLike(y, 0)), tails);
}

// At most k events have come when event k + 1 is still awaited.
Tails PoissonTails(Value y, Value lambda, Value log_lambda) {
  const Value k = CountAt(y);
  const Value log_mass = PoissonFall(k, lambda - k, log_lambda - Log(k)) + PoissonPeak(k);
  return InSupport(y, kInfinity,
                   TailsBetween(EndAtItsShape(FullLike(k, kInfinity)),
                                EndAt(k + 1.0, lambda, log_lambda), log_mass));
}

// P(Y > k) is the lower tail at p of beta(k + 1, N - k).
Tails BinomialTails(Value y, Value n, Value p, Value q, Value log_p, Value log_q) {
  const Value certain = LessEqual(n, y) | Equal(n, 0);
  const Value k = Where(certain, 0.0, CountAt(y));
  const Value others = Where(certain, 0.0, n - k - 1.0);
  const Value trials = k + others;
  const Value gap = others * p - k * q;
  const Value log_density = PoissonFall(k, gap, log_p - Log(k / trials)) +
                            PoissonFall(others, -gap, log_q - Log(others / trials)) +
                            (PoissonPeak(k) + PoissonPeak(others) - PoissonPeak(trials) + Log(n));
  return InSupport(
      y, n, TailsBetween(EndAt(others + 1.0, q, log_q), EndAt(k + 1.0, p, log_p), log_density));
}

Value RequireAtMostTrials(Value log_mass, Value y, Value n) {
  return Require(log_mass, LessEqual(y, n), y, "y must be at most the number of trials, N");
}

Value BinomialLogit(Value y, Value n, Value alpha) {
  const Value varying = TimesCount(y, LogSigmoid(alpha)) + TimesCount(n - y, LogSigmoid(-alpha));
  return RequireAtMostTrials(varying - (-LogChoose(n, y)), y, n);
}

Value BetaBinomial(Value y, Value n, Value alpha, Value beta) {
  const auto rising = [](Value x, Value count) {
    return Where(Equal(count, 0), 0.0, LogRising(x, count));
  };
  const Value varying = rising(alpha, y) + rising(beta, n - y) - rising(alpha + beta, n);
  return RequireAtMostTrials(varying - (-LogChoose(n, y)), y, n);
}

// The negative binomial splits as the Poisson does, into terms that keep their accuracy in the
// Poisson limit. A count of 1 goes one step from the peak of 0, so that its slope in phi vanishes
// with mu.
Value PeakCount(Value count) { return Where(Equal(count, 1), 0.0, count); }

// The log mass less its peak: that of a binomial with y successes and phi failures, whose slopes
// are parts of its value. Of two equal forms, each row takes the one whose slope does not cancel.
Value NegativeBinomialFall(Value count, Value mu, Value log_mu, Value phi) {
  const Value one = Equal(count, 1);
  const Value y = PeakCount(count);
  const Value inverse = 1.0 / (phi + mu);
  const Value share = Where(Less(mu, phi), 1.0 - mu * inverse, phi * inverse);
  const Value ratio = (phi + y) * inverse;
  const Value far = Less(ratio, 0.5);
  const Value excess = Where(far, ratio - 1.0, (y - mu) * inverse);
  const Value log_ratio = Log(ratio);
  const Value per_failure =
      Where(Less(Abs(excess), 0.25), Apply("log1pmx", excess), log_ratio - excess);
  const Value step = log_mu + log_ratio;
  const Value per_success = Where(Equal(y, 0), 0.0, step - Log(y));
  const Value fall =
      phi * per_failure + PoissonFall(y, (mu - y) * share, per_success) + Where(one, step, 0.0);

  // The slope in log(mu) is (count - mu) * share. Well above the count, its second term goes
  // straight to mu, which may be 0, and whose curvature would cancel.
  const Value direct = LessEqual(2.0 * count, mu) & ~far;
  const Value score =
      Where(far, (phi + count) * share - phi, Where(direct, count, count - mu) * share);
  return WithSlopes(Where(Equal(mu, kInfinity), -kInfinity, fall),
                    {{y, per_success},
                     {mu, Where(direct, -share, 0.0)},
                     {log_mu, score},
                     {phi, per_failure - Where(one, excess * (1.0 / phi), 0.0)}});
}

Value PlusNegativeBinomialPeak(Value fall, Value count, Value phi) {
  const Value y = PeakCount(count);
  const Value peak = StirlingError(y + phi) - StirlingError(phi) - 0.5 * Log1p(y / phi);
  return fall + Where(Equal(y, 0), 0.0, peak) - (-PoissonPeak(y));
}

Value NegativeBinomial(Value y, Value mu, Value phi) {
  return PlusNegativeBinomialPeak(NegativeBinomialFall(y, mu, LogOf(mu), phi), y, phi);
}

Value NegativeBinomialLog(Value y, Value eta, Value phi) {
  // Well before exp(eta) overflows, the log mass is a straight line.
  const double straight_from = eta.dtype() == DType::kFloat32 ? 60 : 300;
  const Value beyond = Less(straight_from, eta);
  const Value held = Where(beyond, straight_from, eta);
  const Value fall = NegativeBinomialFall(y, Exp(held), held, phi) -
                     Where(beyond, phi * (eta - straight_from), 0.0);
  return PlusNegativeBinomialPeak(fall, y, phi);
}

// P(Y > k) is the lower tail at mu / (mu + phi) of beta(k + 1, phi). At 0 the mass is the cdf, and
// its curvature in mu does not cancel.
Tails NegativeBinomialTails(Value y, Value mu, Value log_mu, Value phi, Value log_mass) {
  const Value k = CountAt(y);
  const Tails tails =
      TailsBetween(EndAtItsShape(phi), EndAt(k + 1.0, mu, log_mu), log_mass + Log1p(k / phi));
  return InSupport(y, kInfinity,
                   Choose(Equal(k, 0), {log_mass, tails.upper, Exp(log_mass)}, tails));
}

Tails NegativeBinomialMeanTails(Value y, Value mu, Value phi) {
  return NegativeBinomialTails(y, mu, LogOf(mu), phi, NegativeBinomial(CountAt(y), mu, phi));
}

Value RequireCategory(Value log_mass, Value y, int64_t categories) {
  Value ok = LessEqual(0, y) & Less(y, Extent(y.graph(), categories));
  if (IsFloat(y.dtype())) ok = ok & Equal(y, Apply("floor", y));
  return Require(log_mass, ok, y, absl::StrCat("y must be a category from 0 to ", categories - 1));
}

Value Categorical(Value y, Value theta) {
  theta = RequireConstraint({"simplex"}, theta, "theta of categorical");
  const Value logs = LogOf(theta);
  return RequireCategory(logs == Log(theta) ? Log(PickLast(theta, y)) : PickLast(logs, y), y,
                         theta.shape().back());
}

// Where y is the likeliest category, the mass comes from the odds against it, so that the slope is
// their sum and not 1 less a share that rounds to 1.
Value LogShareOfRow(Value y, Value beta) {
  const Axes last = {beta.rank() - 1};
  const Value shifted = beta - AddLastAxis(Shift(beta, last));
  const Value weights = Exp(shifted);
  const Value chosen = Equal(AddLastAxis(y), Iota(y.graph(), {beta.shape().back()}, 0));
  const Value own = SumLast(Where(chosen, shifted, 0.0));
  const Value own_weight = SumLast(Where(chosen, weights, 0.0));
  const Value others = SumLast(Where(chosen, 0.0, weights));
  const Value likeliest = Equal(own, 0);
  return Where(likeliest, 0.0, own) -
         Log1p(Where(likeliest, others / own_weight, (others - 1.0) + own_weight));
}

Value CategoricalLogit(Value y, Value beta) {
  const Value log_mass =
      beta.rank() == 1 ? PickLast(LogSoftmax(beta, {0}), y) : LogShareOfRow(y, beta);
  return RequireCategory(log_mass, y, beta.shape().back());
}

// `between` gives the log mass of the interval from one cutpoint to the next.
Value Ordered(Value y, Value eta, Value cuts, absl::string_view name,
              Value (*between)(Value lower, Value upper, Value eta)) {
  const Constraint ordered{"ordered"};
  UnconstrainedShape(ordered, cuts.shape());
  cuts = RequireConstraint(ordered, cuts, absl::StrCat("c of ", name));
  const int last = cuts.rank() - 1;
  const Value end = FullLike(Slice(cuts, last, 0, 1), kInfinity);
  const Value lower = PickLast(Concatenate({-end, cuts}, last), y);
  const Value upper = PickLast(Concatenate({cuts, end}, last), y);
  return RequireCategory(between(lower, upper, eta), y, cuts.shape().back() + 1);
}

Value LogisticBetween(Value lower, Value upper, Value eta) {
  return Log1mExp(lower - upper) - Softplus(lower - eta) - Softplus(eta - upper);
}

// A wide interval is a difference of the smaller tails. In a narrow one they cancel, and the
// density's series about the middle, in Hermite's polynomials, takes over.
Value NormalBetween(Value lower, Value upper, Value eta) {
  const Value mirror = Less(eta - lower, upper - eta);
  const Value wide = LogDiffExp(LogNdtr(Where(mirror, eta - lower, upper - eta)),
                                LogNdtr(Where(mirror, eta - upper, lower - eta)));

  const Value narrow = Less((upper - lower) * (1.0 + Abs(lower - eta)), 0.25);
  const Value width = Where(narrow, upper - lower, 1.0);
  const Value middle = Where(narrow, lower - eta, 0.0) + 0.5 * width;
  const Value h = 0.25 * Square(width);
  const Value m = Square(middle);
  const Value series =
      h / 6.0 *
      (m - 1.0 +
       h / 20.0 *
           ((m - 6.0) * m + 3.0 +
            h / 42.0 *
                (((m - 15.0) * m + 45.0) * m - 15.0 +
                 h / 72.0 * ((((m - 28.0) * m + 210.0) * m - 420.0) * m + 105.0))));
  return Where(narrow, Log(width) - 0.5 * m - kLogSqrtTwoPi + Log1p(series), wide);
}

}  // namespace

FunctionGroup DiscreteDistributions() {
  const Parameter count{"y", kCount};
  const Parameter category{"y", kCategory};
  const Parameter trials{"N", kCount};
  const Parameter theta{"theta", kProbability};
  const Parameter phi{"phi", kPositive};
  return GroupOf(
      "Discrete distributions",
      {
          {"bernoulli",
           "1 with probability theta, and otherwise 0.",
           {{"y", kBinary}, theta},
           [](Value y, Value theta) { return Where(Equal(y, 0), Log1pOf(-theta), LogOf(theta)); },
           BernoulliTails},
          {"bernoulli_logit",
           "bernoulli(sigmoid(alpha))",
           {{"y", kBinary}, {"alpha"}},
           [](Value y, Value alpha) { return -Softplus(Where(Equal(y, 0), alpha, -alpha)); }},
          {"binomial",
           "Successes in N trials.",
           {count, trials, theta},
           [](Value y, Value n, Value theta) {
             return RequireAtMostTrials(BinomialLogMass(y, n - y, theta), y, n);
           },
           [](Value y, Value n, Value theta) {
             return BinomialTails(y, n, theta, Complement(theta), LogOf(theta), Log1pOf(-theta));
           }},
          {"binomial_logit",
           "binomial(N, sigmoid(alpha))",
           {count, trials, {"alpha"}},
           BinomialLogit,
           [](Value y, Value n, Value alpha) {
             return BinomialTails(y, n, Sigmoid(alpha), Sigmoid(-alpha), LogSigmoid(alpha),
                                  LogSigmoid(-alpha));
           }},
          {"beta_binomial",
           "A binomial whose probability is beta(alpha, beta).",
           {count, trials, {"alpha", kPositive}, {"beta", kPositive}},
           BetaBinomial},
          {"poisson",
           "Mean lambda.",
           {count, {"lambda", kNonNegative}},
           [](Value y, Value lambda) {
             const Value fall = PoissonFall(y, lambda - y, LogRatio(lambda, y));
             return Where(Equal(lambda, kInfinity), -kInfinity, fall) - (-PoissonPeak(y));
           },
           [](Value y, Value lambda) { return PoissonTails(y, lambda, LogOf(lambda)); }},
          {"poisson_log",
           "poisson(exp(alpha))",
           {count, {"alpha"}},
           [](Value y, Value alpha) { return TimesCount(y, alpha) - Exp(alpha) - Lgamma(y + 1.0); },
           [](Value y, Value alpha) { return PoissonTails(y, Exp(alpha), alpha); }},
          {"neg_binomial",
           "A Poisson whose mean is gamma(alpha, beta).",
           {count, {"alpha", kPositive}, {"beta", kPositive}},
           [](Value y, Value alpha, Value beta) {
             return NegativeBinomial(y, alpha / beta, alpha);
           },
           [](Value y, Value alpha, Value beta) {
             return NegativeBinomialMeanTails(y, alpha / beta, alpha);
           }},
          {"neg_binomial_2",
           "Mean mu and variance mu + mu**2 / phi.",
           {count, {"mu", kNonNegative}, phi},
           NegativeBinomial,
           NegativeBinomialMeanTails},
          {"neg_binomial_2_log",
           "neg_binomial_2(exp(eta), phi)",
           {count, {"eta"}, phi},
           NegativeBinomialLog,
           [](Value y, Value eta, Value phi) {
             return NegativeBinomialTails(y, Exp(eta), eta, phi,
                                          NegativeBinomialLog(CountAt(y), eta, phi));
           }},
          {"categorical",
           "Category y, from 0, has probability theta[..., y].",
           {category, {"theta", kReal, 1}},
           Categorical},
          {"categorical_logit",
           "categorical(softmax(beta, axis=-1))",
           {category, {"beta", kReal, 1}},
           CategoricalLogit},
          {"ordered_logistic",
           "How many of the increasing cutpoints c lie below logistic(eta, 1).",
           {category, {"eta"}, {"c", kReal, 1}},
           [](Value y, Value eta, Value c) {
             return Ordered(y, eta, c, "ordered_logistic", LogisticBetween);
           }},
          {"ordered_probit",
           "How many of the increasing cutpoints c lie below normal(eta, 1).",
           {category, {"eta"}, {"c", kReal, 1}},
           [](Value y, Value eta, Value c) {
             return Ordered(y, eta, c, "ordered_probit", NormalBetween);
           }},
      });
}

}  // namespace gradport
