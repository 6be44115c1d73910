#include "core/library/kalman.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/autodiff/autodiff.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/stepper.h"

namespace gradport {
namespace {

// What a starting variance has above this share of the noise's variance is treated as vague.
constexpr double kVagueShare = 1e-4;

// From its lower triangle, so that a step computes and keeps no more than that.
Value Mirrored(Value matrix) {
  const auto position = [&](int axis) { return Iota(matrix.graph(), matrix.shape(), axis); };
  return Where(LessEqual(position(1), position(0)), matrix, TransposeMatrices(matrix));
}

Value Gram(Value matrices) { return MatMul(TransposeMatrices(matrices), matrices); }

// The filter's loop, which stays open for more states until Finish.
struct Filter {
  // The nudges are added to each row's `expected` and `ahead`. They may be null.
  explicit Filter(const StateSpace& model, Value mean_nudge = {}, Value spread_nudge = {});

  Value Finish() {
    loop.Finish();
    return Cast(loop.Last(total), gain.dtype());
  }

  Stepper loop;
  Value expected, ahead;  // The state's mean and covariance, given the earlier rows.
  Value sight;            // The model's `look`, with zeros for the missing measurements.
  Value factor;           // The Cholesky factor of y's covariance, given the earlier rows.
  Value gain;             // factor^-1 @ sight @ ahead
  Value total;            // The log likelihood so far.
};

Filter::Filter(const StateSpace& model, Value mean_nudge, Value spread_nudge) : loop(model.series) {
  const Value mean = loop.State(model.start), spread = loop.State(model.start_spread);
  expected = MatMul(model.move, mean);
  ahead = Mirrored(MatMul(MatMul(model.move, Mirrored(spread)), TransposeMatrices(model.move)) +
                   model.move_noise);
  if (mean_nudge) expected = expected + Gather(mean_nudge, {loop.row()});
  if (spread_nudge) {
    const Value nudge = Gather(spread_nudge, {loop.row()});
    ahead = ahead + 0.5 * (nudge + TransposeMatrices(nudge));
  }
  // A missing element looks at nothing, and is an independent standard normal that came out 0.
  const Value given = Gather(model.y, {loop.row()}), seen = ~Apply("isnan", given);
  sight = Where(AddLastAxis(seen), model.look, 0.0);
  const Value shared = MatMul(sight, ahead);
  const Value noise =
      Where(AddLastAxis(seen) & seen, model.look_noise,
            Cast(OnDiagonal(given.graph(), model.look_noise.shape()), given.dtype()));
  const Value variance = MatMul(shared, TransposeMatrices(sight)) + noise;
  factor = Cholesky(variance);
  const Value scales = Require(Diagonal(factor), Less(0, Diagonal(factor)), Diagonal(variance),
                               "the predicted variance of y must be positive definite");
  gain = TriangularSolve(factor, shared);
  const Value z =
      TriangularSolve(factor, AddLastAxis(Where(seen, given, 0.0) - MatMul(sight, expected)));

  loop.Next(mean, expected + Sum(gain * z, {0}));
  loop.Next(spread, LowerTriangle(ahead - Gram(gain)));
  const Value constant = Where(seen, std::log(2 * std::numbers::pi), 0.0);
  total = loop.Total(-0.5 * (SumLast(z * z) + constant) - Log(scales));
}

// A stand-in for zeros like `state` at each row, by which the log likelihood is differentiated.
Value NudgeFor(Value state, const StateSpace& model) {
  Shape shape = state.shape();
  shape.insert(shape.begin(), model.series.rows);
  return StandIn(state.graph(), {state.dtype(), shape});
}

// Reverse mode through the filter is the smoother's backward pass.
Value SlopeIn(Value log_likelihood, Value nudge) {
  return Vjp({log_likelihood}, {FullLike(log_likelihood, 1)}, {nudge})[0];
}

Value WithoutNudge(Value result, Value nudge) {
  return Rewrite({result}, [&](Value old, Value rebuilt) {
    return old == nudge ? FullLike(old, 0) : rebuilt;
  })[0];
}

// Says which states' part of a covariance matrix has a Cholesky factor. That is every state with a
// variance, unless those are nearly dependent. Then it is the ones that covary with no other.
Value RegularStates(Value spread) {
  const Value diagonal = OnDiagonal(spread.graph(), spread.shape());
  const Value variances = Diagonal(spread), varies = Less(0, variances);
  const Value pivots = Diagonal(Cholesky(Where(diagonal & ~varies, 1.0, spread)));
  const Value dependent = SumAll(Where(Less(1e-8 * variances, pivots * pivots), 0.0, 1.0));
  return varies & (Equal(dependent, 0) | Equal(SumLast(Where(diagonal, 0.0, Abs(spread))), 0));
}

// Splits start_spread into a small rest, which it returns first, and the vague part C @ C.T.
std::pair<Value, Value> SplitOffVague(const StateSpace& model) {
  const Value spread = model.start_spread, regular = RegularStates(StopGradient(spread));
  const Value both = AddLastAxis(regular) & regular;
  const Value identity = Cast(OnDiagonal(spread.graph(), spread.shape()), spread.dtype());
  const Value root = Cholesky(Where(both, spread, identity));
  const Value noise = SumAll(Diagonal(model.move_noise)) + SumAll(Diagonal(model.look_noise));
  const Value share = StopGradient(kVagueShare * noise / Sum(root * root, {0}));
  const Value kept = Where(regular & Less(0, share) & Less(share, 1), share, 1.0);
  return {Where(both, MatMul(root * kept, TransposeMatrices(root)), spread),
          root * StopGradient(Sqrt(1.0 - kept))};
}

}  // namespace

Value KalmanLogLikelihood(const StateSpace& model) { return Filter(model).Finish(); }

// Let a row's predicted mean and covariance be a and P, and the slope of the log likelihood in a be
// r. The smoothed mean is a + P r.
Value SmoothedMeans(const StateSpace& model) {
  const Value nudge = NudgeFor(model.start, model);
  Filter filter(model, nudge);
  const Value slope = SlopeIn(filter.Finish(), nudge);
  const Value shift = SumLast(filter.loop.Rows(filter.ahead) * ExpandDims(slope, 1));
  return WithoutNudge(filter.loop.Rows(filter.expected) + shift, nudge);
}

// Covariances do not depend on the measurements or the starting mean, so both are set to 0. With G
// the slope of the log likelihood in P, the smoothed covariance is then P + 2 P G P.
//
// That sum cancels ruinously if P is vague. So the vague part of the start is written as C u, for a
// standard normal u, and the filter runs given u (de Jong, 1991, "The diffuse Kalman filter"). The
// uncertainty that the series leaves in u is added at the end.
Value SmoothedCovariances(StateSpace model, Value series_of_row) {
  const auto [rest, vague] = SplitOffVague(model);
  model.y = Where(Apply("isnan", model.y), model.y, 0.0);
  model.start = FullLike(model.start, 0);
  model.start_spread = rest;
  const Value nudge = NudgeFor(rest, model);
  Filter filter(model, {}, nudge);

  Stepper& loop = filter.loop;
  const Value loading = loop.State(vague);  // The slope of the state's mean in u.
  const Value precision = loop.State(Cast(OnDiagonal(rest.graph(), rest.shape()), rest.dtype()));
  const Value moved = MatMul(model.move, loading);
  const Value seen = TriangularSolve(filter.factor, MatMul(filter.sight, moved));
  loop.Next(loading, moved - MatMul(TransposeMatrices(filter.gain), seen));
  loop.Next(precision, precision + Gram(seen));

  const Value slope = SlopeIn(filter.Finish(), nudge);
  const Value ahead = loop.Rows(filter.ahead), loadings = loop.Rows(moved);
  const Value pull = 2 * MatMul(ahead, slope);
  Value factor = Cholesky(loop.Last(precision));
  if (model.series.has_axis) factor = Gather(factor, {series_of_row});
  const Value of_u = TriangularSolve(factor, TransposeMatrices(loadings + MatMul(pull, loadings)));
  return WithoutNudge(ahead + MatMul(pull, ahead) + Gram(of_u), nudge);
}

}  // namespace gradport
