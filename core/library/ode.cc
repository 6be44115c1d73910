#include "core/library/ode.h"

#include <cmath>
#include <vector>

#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/selection.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/stepper.h"

namespace gradport {
namespace {

using Values = std::vector<Value>;

constexpr int64_t kMostSteps = 100'000'000;

// Repeats until `done`, which must hold within `most` steps. Reverse mode then keeps the states
// between runs and those of one run, which are far fewer than one for each step.
Values RepeatInRuns(int64_t most, const Values& states, const StepFunction& step,
                    const StopTest& done) {
  Graph& graph = states[0].graph();
  const auto run = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(most))));
  const auto take_run = [&](const Values& x) { return Repeat(RangeOf(graph, run), x, step, done); };
  return Repeat(RangeOf(graph, CeilDiv(most, run)), states, take_run, done);
}

int64_t CountOf(const Call& options, absl::string_view name, int64_t otherwise) {
  const int64_t count = options.Integer(name, otherwise);
  if (count < 1 || count > kMostSteps)
    Refuse(name, " must be from 1 to ", kMostSteps, ", but is ", count);
  return count;
}

Value RungeKutta(const RightHandSide& slope, Value y0, Value t0, Value t1, int64_t steps) {
  constexpr int64_t kMostInOneRun = 256;
  Graph& graph = y0.graph();
  const Value h = (t1 - t0) / Cast(Extent(graph, steps), y0.dtype());
  const auto step = [&](const Values& x) -> Values {
    const Value y = x[0], t = t0 + Cast(x[1], y.dtype()) * h, half = 0.5 * h;
    const Value k1 = slope(t, y), k2 = slope(t + half, y + half * k1);
    const Value k3 = slope(t + half, y + half * k2), k4 = slope(t + h, y + h * k3);
    return {y + h / 6 * (k1 + 2 * (k2 + k3) + k4), x[1] + 1};
  };
  const Values start = {y0, Integer(graph, 0)};
  if (steps <= kMostInOneRun) return Repeat(RangeOf(graph, steps), start, step)[0];
  const auto done = [&](const Values& x) { return LessEqual(Extent(graph, steps), x[1]); };
  return RepeatInRuns(steps, start, step, done)[0];
}

// Dormand and Prince's pair of orders 5 and 4 (1980). The last stage is taken at the result.
constexpr int kStages = 7;
constexpr double kTimes[kStages] = {0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
constexpr double kWeights[kStages][kStages] = {
    {},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}};
constexpr double kErrors[kStages] = {71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                     -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

Value Weighted(const double* weights, const Values& slopes) {
  Value total = weights[0] * slopes[0];
  for (size_t k = 1; k < slopes.size(); ++k) {
    if (weights[k] != 0) total = total + weights[k] * slopes[k];
  }
  return total;
}

Value Tolerance(const Call& options, absl::string_view name, Value y0) {
  if (!options.Has(name)) return FullLike(y0, 1e-6);
  const Value given = Cast(options.Array(name), y0.dtype());
  return BroadcastTo(Require(given, Less(0, given), given, absl::StrCat(name, " must be positive")),
                     y0.shape());
}

// One Runge-Kutta step of size h: the states at which the slope was taken, of which the last is the
// result, and the estimate of that result's error.
struct Attempt {
  Values states;
  Value error;
};

Attempt DormandPrince(Value start, Value h, absl::FunctionRef<Value(int stage, Value)> slope_at) {
  Values states = {start}, slopes = {slope_at(0, start)};
  for (int k = 1; k < kStages; ++k) {
    states.push_back(start + h * Weighted(kWeights[k], slopes));
    slopes.push_back(slope_at(k, states.back()));
  }
  return {states, h * Weighted(kErrors, slopes)};
}

// The slope's Jacobian in y, times `direction`. The result has no checks and no derivatives.
Value Linearized(const RightHandSide& slope, Value t, Value y, Value direction) {
  const Value free = StandIn(y.graph(), y.type());
  const auto put = [&](Value old, Value rebuilt) { return old == free ? y : rebuilt; };
  const Values tangent = Rewrite(Jvp({slope(t, free)}, {free}, {direction}), put);
  return StopGradient(WithoutChecks(tangent)[0]);
}

Value RootMeanSquare(Value x) {
  // The slope's checks count only in the steps that are kept.
  x = StopGradient(WithoutChecks({x})[0]);
  return Sqrt(SumAll(x * x) / static_cast<double>(std::max<int64_t>(x.elements(), 1)));
}

Value LargerEnd(const Attempt& attempt) {
  return Apply("maximum", Abs(attempt.states.front()), Abs(attempt.states.back()));
}

// Where an element of y rests, any step gives its exact value, but a long one makes its derivatives
// explode. So the solver also follows a *probe*, a small change of y0, and bounds its error too.
// The probe's elements differ, because equal changes often cancel between compartments.
Value FirstProbe(Value y0) {
  const Value positions = Cast(Iota(y0.graph(), {y0.elements()}, 0), y0.dtype());
  return Reshape(1.0 / Sqrt(1.0 + positions), y0.shape());
}

// In units of a tolerance that is looser than y's, so that it seldom adds steps where y moves. It
// is 0 near a point where the Jacobian is infinite, since no step would be short enough there.
Value ErrorOfProbe(const Attempt& probe, Value rtol, Value share) {
  const double finest = rtol.dtype() == DType::kFloat32 ? 1e-5 : 1e-12;
  const Value tolerance = Apply("maximum", 10 * rtol, finest) * (1.0 + LargerEnd(probe));
  return Where(Less(share, 1e-9), 0.0, FiniteOrZero(RootMeanSquare(probe.error / tolerance)));
}

// Steps are shares of the interval. So one of no length needs no care, and both its ends have
// derivatives though the shares have none.
Value Adapt(const RightHandSide& slope, Value y0, Value t0, Value t1, const Call& options) {
  Graph& graph = y0.graph();
  const int64_t most = CountOf(options, "max_steps", 10'000);
  const Value rtol = Tolerance(options, "rtol", y0), atol = Tolerance(options, "atol", y0);
  const Value span = t1 - t0;
  const auto norm = [&](Value x, Value size) { return RootMeanSquare(x / (atol + rtol * size)); };

  // The states are y, the share covered, the next step's share, the count of steps, and the probe.
  const auto step = [&](const Values& x) -> Values {
    const Value y = x[0], covered = StopGradient(x[1]), wanted = StopGradient(x[2]);
    const Value ends = LessEqual(1 - covered, wanted), share = Where(ends, 1 - covered, wanted);
    const Value t = t0 + covered * span, h = share * span;
    const auto time = [&](int k) { return k == 0 ? t : t + kTimes[k] * h; };
    const Attempt trial = DormandPrince(y, h, [&](int k, Value at) { return slope(time(k), at); });
    const Attempt probe = DormandPrince(x[4], h, [&](int k, Value change) {
      return Linearized(slope, time(k), trial.states[k], change);
    });
    const Value error =
        Apply("maximum", norm(trial.error, LargerEnd(trial)), ErrorOfProbe(probe, rtol, share));
    const Value good = LessEqual(error, 1);  // And a NaN shrinks the step as far as may be.
    const Value growth = Apply("fmin", Apply("fmax", 0.9 * Apply("power", error, -0.2), 0.2), 10.0);
    return {Where(good, trial.states.back(), y),
            Where(good, Where(ends, 1.0, covered + share), covered), share * growth, x[3] + 1,
            StopGradient(Where(good, probe.states.back(), x[4]))};
  };
  const auto done = [&](const Values& x) {
    return LessEqual(1, x[1]) | LessEqual(Extent(graph, most), x[3]) | Less(x[2], 1e-30);
  };

  // The first step changes y by about a fifth, or if y is near zero by 200 tolerances.
  const Value size = Abs(y0);
  const Value first =
      Apply("fmin", 0.2 * (norm(y0, size) + 1000) / norm(span * slope(t0, y0), size), 1.0);
  const Values end = RepeatInRuns(
      most, {y0, FullLike(t0, 0), first, Integer(graph, 0), FirstProbe(y0)}, step, done);
  return Require(end[0], LessEqual(1, end[1]), t0 + end[1] * span,
                 absl::StrCat("ode stopped early, so the equations may be stiff or their solution "
                              "not finite. The time reached within max_steps=",
                              most, " must be t1"));
}

}  // namespace

Value SolveOde(const RightHandSide& slope, Value y0, Value t0, Value t1, const Call& options) {
  if (!options.Has("steps")) return Adapt(slope, y0, t0, t1, options);
  if (options.Has("rtol") || options.Has("atol") || options.Has("max_steps"))
    Refuse("with steps, ode does not adapt, so it takes no rtol, atol or max_steps");
  return RungeKutta(slope, y0, t0, t1, CountOf(options, "steps", 1));
}

}  // namespace gradport
