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

// Steps are shares of the interval. So one of no length needs no care, and both its ends have
// derivatives though the shares have none.
Value Adapt(const RightHandSide& slope, Value y0, Value t0, Value t1, const Call& options) {
  Graph& graph = y0.graph();
  const int64_t most = CountOf(options, "max_steps", 10'000);
  const Value rtol = Tolerance(options, "rtol", y0), atol = Tolerance(options, "atol", y0);
  const Value span = t1 - t0;
  const auto norm = [&](Value x, Value at) {
    // The slope's checks count only in the steps that are kept.
    const Values plain = WithoutChecks({x, at});
    const Value scaled = StopGradient(plain[0] / (atol + rtol * plain[1]));
    return Sqrt(SumAll(scaled * scaled) / static_cast<double>(std::max<int64_t>(y0.elements(), 1)));
  };

  const auto step = [&](const Values& x) -> Values {
    const Value y = x[0], covered = StopGradient(x[1]), wanted = StopGradient(x[2]);
    const Value ends = LessEqual(1 - covered, wanted), share = Where(ends, 1 - covered, wanted);
    const Value t = t0 + covered * span, h = share * span;
    Values slopes = {slope(t, y)};
    Value trial;
    for (int k = 1; k < kStages; ++k) {
      trial = y + h * Weighted(kWeights[k], slopes);
      slopes.push_back(slope(t + kTimes[k] * h, trial));
    }
    const Value error = norm(h * Weighted(kErrors, slopes), Apply("maximum", Abs(y), Abs(trial)));
    const Value good = LessEqual(error, 1);  // And a NaN shrinks the step as far as may be.
    const Value growth = Apply("fmin", Apply("fmax", 0.9 * Apply("power", error, -0.2), 0.2), 10.0);
    return {Where(good, trial, y), Where(good, Where(ends, 1.0, covered + share), covered),
            share * growth, x[3] + 1};
  };
  const auto done = [&](const Values& x) {
    return LessEqual(1, x[1]) | LessEqual(Extent(graph, most), x[3]) | Less(x[2], 1e-30);
  };

  // The first step changes y by about a fifth, or if y is near zero by 200 tolerances.
  const Value size = Abs(y0);
  const Value first =
      Apply("fmin", 0.2 * (norm(y0, size) + 1000) / norm(span * slope(t0, y0), size), 1.0);
  const Values end =
      RepeatInRuns(most, {y0, FullLike(t0, 0), first, Integer(graph, 0)}, step, done);
  return Require(end[0], LessEqual(1, end[1]), end[1],
                 absl::StrCat("ode stopped short, so the equations may be stiff, or their solution "
                              "not finite. The share of the interval that it covers in max_steps=",
                              most, " must be 1"));
}

}  // namespace

Value SolveOde(const RightHandSide& slope, Value y0, Value t0, Value t1, const Call& options) {
  if (!options.Has("steps")) return Adapt(slope, y0, t0, t1, options);
  if (options.Has("rtol") || options.Has("atol") || options.Has("max_steps"))
    Refuse("with steps, ode does not adapt, so it takes no rtol, atol or max_steps");
  return RungeKutta(slope, y0, t0, t1, CountOf(options, "steps", 1));
}

}  // namespace gradport
