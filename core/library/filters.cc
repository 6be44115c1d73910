// Hidden Markov models and the Kalman filter, each over the loop that `for` has.

#include <cmath>
#include <numbers>

#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/matrices.h"
#include "core/library/stepper.h"

namespace gradport {
namespace {

// `subject` is the call's argument at that position.
Series SeriesFor(const Call& call, int64_t rows, int position) {
  if (!call.Has("subject")) return StepsOf(call.graph(), rows);
  const Value ids = call.Array("subject");
  if (ids.shape() != Shape{rows})
    Refuse("subject needs an ID for each of ", rows, " rows, but has shape ",
           ToString(ids.shape()));
  return SeriesOf(call.context(), ids, position);
}

Value Shaped(const Call& call, absl::string_view name, const Shape& shape) {
  const Value x = call.Array(name);
  const bool fits =
      x.shape() == shape || (x.elements() == Elements(shape) && x.rank() < 2 && shape.front() == 1);
  if (!fits) Refuse(name, " must have shape ", ToString(shape), ", not ", ToString(x.shape()));
  return Reshape(Cast(x, StateType(AsFloat(x))), shape);
}

Value Probabilities(const Call& call, absl::string_view name, const Shape& shape) {
  const Value p = Shaped(call, name, shape);
  return Require(p, LessEqual(0, p), p,
                 absl::StrCat("the probabilities in ", name, " must be at least 0"));
}

Value Emissions(const Call& call) {
  if (call[0].rank() != 2) {
    Refuse("log_emissions needs a row for each observation and a column for each state, but has ",
           "shape ", ToString(call[0].shape()));
  }
  return AsFloat(call[0]);
}

// The forward algorithm. It carries probabilities that sum to 1, so no length overflows.
Value HmmMarginal(const Call& call, Value log_emissions) {
  const int64_t states = log_emissions.shape()[1];
  const Value transition = Probabilities(call, "transition", {states, states});
  Stepper loop(SeriesFor(call, log_emissions.shape()[0], 3));
  const Value ahead = loop.State(Probabilities(call, "initial", {states}));
  const Value logs = Gather(log_emissions, {loop.row()});

  // A state that cannot be reached must neither set the scale nor overflow it.
  const Value reachable = Less(0, ahead);
  const Value shift =
      FiniteOrZero(StopGradient(Reduce(ReduceOp::kMax, Where(reachable, logs, -kInfinity), {0})));
  const double most = logs.dtype() == DType::kFloat32 ? 40 : 300;
  const Value overflows = ~reachable & Less(most, logs - shift);
  const Value joint = ahead * Exp(Where(overflows, most, logs - shift));
  const Value sum = SumAll(joint);
  const Value impossible = Less(sum, sum.dtype() == DType::kFloat32 ? 1e-37 : 1e-307);
  const Value chance = Where(impossible, 0.0, sum);
  loop.Next(ahead, MatMul(joint * (1.0 / Where(impossible, 1.0, sum)), transition));
  const Value total = loop.Total(Log(chance) + shift);
  loop.Finish();
  return Cast(loop.Last(total), chance.dtype());
}

// They are the slopes of the log likelihood by the log emissions.
Value HmmStates(const Call& call) {
  const Value given = Emissions(call), free = StandIn(call.graph(), given.type());
  const Value marginal = HmmMarginal(call, free);
  return Rewrite(Vjp({marginal}, {FullLike(marginal, 1)}, {free}),
                 [&](Value old, Value rebuilt) { return old == free ? given : rebuilt; })[0];
}

// A scalar or a vector is the diagonal.
Value Covariance(const Call& call, absl::string_view name, int64_t size) {
  const Value x = call.Array(name);
  const Value matrix =
      x.rank() == 0 || x.shape() == Shape{size}
          ? Where(OnDiagonal(call.graph(), {size, size}), Cast(x, StateType(AsFloat(x))), 0.0)
          : Symmetrized(Shaped(call, name, {size, size}), name);
  const Value variances = Diagonal(matrix);
  return RequireOfRows(matrix, ~Less(variances, 0), variances,
                       absl::StrCat("the variances in ", name, " must be at least 0"));
}

// From its lower triangle, so that a step computes and keeps no more than that.
Value Mirrored(Value matrix) {
  const auto position = [&](int axis) { return Iota(matrix.graph(), matrix.shape(), axis); };
  return Where(LessEqual(position(1), position(0)), matrix, TransposeMatrices(matrix));
}

struct KalmanRun {
  Value log_likelihood;
  // The rest are only for smoothing, and have a first axis of rows. These two are the state's mean
  // and covariance given the earlier rows.
  Value mean, covariance;
  Value mean_nudge, covariance_nudge;  // Stand-ins for zeros that were added to those two.
};

KalmanRun KalmanFilter(const Call& call, bool smooths) {
  Value y = AsFloat(call[0]);
  if (y.rank() == 1) y = AddLastAxis(y);
  if (y.rank() != 2) Refuse("y must be a vector or a matrix, not shape ", ToString(y.shape()));
  const int64_t n = call.Array("F").rank() == 0 ? 1 : call.Array("F").shape()[0], p = y.shape()[1];
  const Value move = Shaped(call, "F", {n, n}), look = Shaped(call, "H", {p, n});
  const Value start =
      call.Array("m0").rank() == 0 ? Shaped(call, "m0", {1}) : Shaped(call, "m0", {n});
  Stepper loop(SeriesFor(call, y.shape()[0], 7));
  const Value mean = loop.State(BroadcastTo(start, {n}));
  const Value spread = loop.State(Covariance(call, "P0", n));

  Value expected = MatMul(move, mean);
  Value ahead = Mirrored(MatMul(MatMul(move, Mirrored(spread)), TransposeMatrices(move)) +
                         Covariance(call, "Q", n));
  KalmanRun run;
  if (smooths) {
    run.mean_nudge = StandIn(call.graph(), {expected.dtype(), {y.shape()[0], n}});
    run.covariance_nudge = StandIn(call.graph(), {ahead.dtype(), {y.shape()[0], n, n}});
    const Value nudge = Gather(run.covariance_nudge, {loop.row()});
    expected = expected + Gather(run.mean_nudge, {loop.row()});
    ahead = ahead + 0.5 * (nudge + TransposeMatrices(nudge));
  }
  // A missing element looks at nothing, and is an independent standard normal that came out 0.
  const Value given = Gather(y, {loop.row()}), seen = ~Apply("isnan", given);
  const Value sight = Where(AddLastAxis(seen), look, 0.0), shared = MatMul(sight, ahead);
  const Value noise = Where(AddLastAxis(seen) & seen, Covariance(call, "R", p),
                            Cast(OnDiagonal(call.graph(), {p, p}), y.dtype()));
  const Value variance = MatMul(shared, TransposeMatrices(sight)) + noise;
  const Value factor = Cholesky(variance);
  const Value scales = Require(Diagonal(factor), Less(0, Diagonal(factor)), Diagonal(variance),
                               "the predicted variance of y must be positive definite");
  const Value gain = TriangularSolve(factor, shared);
  const Value z =
      TriangularSolve(factor, AddLastAxis(Where(seen, given, 0.0) - MatMul(sight, expected)));

  loop.Next(mean, expected + Sum(gain * z, {0}));
  loop.Next(spread, LowerTriangle(ahead - MatMul(TransposeMatrices(gain), gain)));
  const Value constant = Where(seen, std::log(2 * std::numbers::pi), 0.0);
  const Value total = loop.Total(-0.5 * (SumLast(z * z) + constant) - Log(scales));
  loop.Finish();
  run.log_likelihood = Cast(loop.Last(total), z.dtype());
  if (smooths) {
    run.mean = loop.Rows(expected);
    run.covariance = loop.Rows(ahead);
  }
  return run;
}

enum class Moment : uint8_t { kMean, kCovariance };

// Reverse mode is the smoother's backward pass. Let a row's predicted mean and covariance be a and
// P, and the slopes of the log likelihood in them r and G. Given the whole series, the state has
// the mean a + P r and the covariance P + P (2 G - r r') P.
template <Moment moment>
Value KalmanSmoother(const Call& call) {
  const KalmanRun run = KalmanFilter(call, /*smooths=*/true);
  const std::vector<Value> slopes = Vjp({run.log_likelihood}, {FullLike(run.log_likelihood, 1)},
                                        {run.mean_nudge, run.covariance_nudge});
  const Value p = run.covariance, shift = SumLast(p * ExpandDims(slopes[0], 1));
  const Value smoothed = moment == Moment::kMean ? run.mean + shift
                                                 : p + 2 * MatMul(MatMul(p, slopes[1]), p) -
                                                       AddLastAxis(shift) * ExpandDims(shift, 1);
  return Rewrite({smoothed}, [&](Value old, Value rebuilt) {
    return old == run.mean_nudge || old == run.covariance_nudge ? FullLike(old, 0) : rebuilt;
  })[0];
}

}  // namespace

FunctionGroup TimeSeriesFunctions() {
  return {
      "Time series",
      {
          {"hmm_marginal", "log_emissions, transition, initial, subject?",
           "The log likelihood of each series of a [hidden Markov "
           "model](loops.md#ready-made-loops).",
           [](const Call& call) { return HmmMarginal(call, Emissions(call)); }},
          {"hmm_states", "log_emissions, transition, initial, subject?",
           "The probability of each state at each row, given the whole of its series.", HmmStates},
          {"kalman_marginal", "y, F, Q, H, R, m0, P0, subject?",
           "The log likelihood of each series of a [linear state-space "
           "model](loops.md#ready-made-loops). NaN in y is missing.",
           [](const Call& call) { return KalmanFilter(call, /*smooths=*/false).log_likelihood; }},
          {"kalman_states", "y, F, Q, H, R, m0, P0, subject?",
           "The mean of the state at each row, given the whole of its series. Rows of NaN at the "
           "end of a series give forecasts.",
           KalmanSmoother<Moment::kMean>},
          {"kalman_covariances", "y, F, Q, H, R, m0, P0, subject?",
           "The covariance matrix of the state at each row, given the whole of its series.",
           KalmanSmoother<Moment::kCovariance>},
      }};
}

}  // namespace gradport
