// Distributions of counts and categories. Each formula subtracts its term of data alone last,
// where SumLogDensity looks for it.

#include "absl/strings/str_cat.h"
#include "core/library/arrays.h"
#include "core/library/constraints.h"
#include "core/library/distribution.h"
#include "core/library/indexing.h"
#include "core/library/special.h"

namespace gradport {
namespace {

using enum Domain;

// count * log_p, and 0 for no count even when log_p is -inf.
Value Times(Value count, Value log_p) { return Where(Equal(count, 0), 0.0, count * log_p); }

Tails BernoulliTails(Value y, Value theta) {
  return FromShare(Less(y, 0), Where(Less(y, 0) | LessEqual(1, y), 0.0, theta));
}

// At most y events have come when event y + 1 is still awaited.
Tails PoissonTails(Value y, Value lambda) {
  const Tails wait = GammaTails(lambda, Apply("floor", y) + 1.0, FullLike(lambda, 1));
  const Value lower = Where(Less(y, 0), -kInfinity, wait.upper);
  return {lower, Where(Less(y, 0), 0.0, wait.lower), Exp(lower)};
}

Value RequireAtMostTrials(Value log_mass, Value y, Value n) {
  return Require(log_mass, LessEqual(y, n), y, "y must be at most the number of trials, N");
}

Value BinomialLogit(Value y, Value n, Value alpha) {
  const Value varying = Times(y, LogSigmoid(alpha)) + Times(n - y, LogSigmoid(-alpha));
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

Value OrderedLogistic(Value y, Value eta, Value cuts) {
  const Constraint ordered{"ordered"};
  UnconstrainedShape(ordered, cuts.shape());
  cuts = RequireConstraint(ordered, cuts, "c of ordered_logistic");
  const int last = cuts.rank() - 1;
  const Value end = FullLike(Slice(cuts, last, 0, 1), kInfinity);
  const Value lower = PickLast(Concatenate({-end, cuts}, last), y);
  const Value upper = PickLast(Concatenate({cuts, end}, last), y);
  return RequireCategory(Log1mExp(lower - upper) - Softplus(lower - eta) - Softplus(eta - upper), y,
                         cuts.shape().back() + 1);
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
           }},
          {"binomial_logit",
           "binomial(N, sigmoid(alpha))",
           {count, trials, {"alpha"}},
           BinomialLogit},
          {"beta_binomial",
           "A binomial whose probability is beta(alpha, beta).",
           {count, trials, {"alpha", kPositive}, {"beta", kPositive}},
           BetaBinomial},
          {"poisson",
           "Mean lambda. In the three tail functions y must be data.",
           {count, {"lambda", kNonNegative}},
           [](Value y, Value lambda) {
             const Value fall = PoissonFall(y, lambda - y, LogRatio(lambda, y));
             return Where(Equal(lambda, kInfinity), -kInfinity, fall) - (-PoissonPeak(y));
           },
           PoissonTails},
          {"poisson_log",
           "poisson(exp(alpha))",
           {count, {"alpha"}},
           [](Value y, Value alpha) { return Times(y, alpha) - Exp(alpha) - Lgamma(y + 1.0); }},
          {"neg_binomial",
           "A Poisson whose mean is gamma(alpha, beta).",
           {count, {"alpha", kPositive}, {"beta", kPositive}},
           [](Value y, Value alpha, Value beta) {
             return NegativeBinomial(y, alpha / beta, alpha);
           }},
          {"neg_binomial_2",
           "Mean mu and variance mu + mu**2 / phi.",
           {count, {"mu", kNonNegative}, phi},
           NegativeBinomial},
          {"neg_binomial_2_log",
           "neg_binomial_2(exp(eta), phi)",
           {count, {"eta"}, phi},
           NegativeBinomialLog},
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
           OrderedLogistic},
      });
}

}  // namespace gradport
