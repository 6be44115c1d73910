// The library's time-series functions. The Kalman filter itself is in kalman.h.

#include <utility>

#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/factors.h"
#include "core/library/function.h"
#include "core/library/kalman.h"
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

StateSpace StateSpaceOf(const Call& call) {
  Value y = AsFloat(call[0]);
  if (y.rank() == 1) y = AddLastAxis(y);
  if (y.rank() != 2) Refuse("y must be a vector or a matrix, not shape ", ToString(y.shape()));
  const int64_t n = call.Array("F").rank() == 0 ? 1 : call.Array("F").shape()[0], p = y.shape()[1];
  return {.y = y,
          .series = SeriesFor(call, y.shape()[0], 7),
          .move = Shaped(call, "F", {n, n}),
          .move_noise = Covariance(call, "Q", n),
          .look = Shaped(call, "H", {p, n}),
          .look_noise = Covariance(call, "R", p),
          .start = BroadcastTo(Shaped(call, "m0", {call.Array("m0").rank() == 0 ? 1 : n}), {n}),
          .start_spread = Covariance(call, "P0", n)};
}

Value KalmanCovariances(const Call& call) {
  StateSpace model = StateSpaceOf(call);
  Value codes;
  if (call.Has("subject"))
    codes = Literal(call.graph(), CodesOf(call.context(), call.Array("subject")).codes);
  return SmoothedCovariances(std::move(model), codes);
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
           [](const Call& call) { return KalmanLogLikelihood(StateSpaceOf(call)); }},
          {"kalman_states", "y, F, Q, H, R, m0, P0, subject?",
           "The mean of the state at each row, given the whole of its series. Rows of NaN at the "
           "end of a series give forecasts.",
           [](const Call& call) { return SmoothedMeans(StateSpaceOf(call)); }},
          {"kalman_covariances", "y, F, Q, H, R, m0, P0, subject?",
           "The covariance matrix of the state at each row, given the whole of its series.",
           KalmanCovariances},
      }};
}

}  // namespace gradport
