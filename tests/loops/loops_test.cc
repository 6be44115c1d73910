// Loops in model text: what they mean, their derivatives, their errors, and both schedules.

#include <cmath>

#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/loop.h"
#include "core/graph/operations.h"
#include "core/model/checks.h"
#include "tests/language/fixture.h"
#include "tests/runtime/agreement.h"
#include "tests/support/derivatives.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

using testing::HasSubstr;

// Series 3 has one row, 7 has three, and 9 has two.
class Loops : public ModelTest {
 protected:
  Loops() {
    Data("y", {6}, {0.5, -1, 2, 0.25, 1, -0.5});
    Data("id", {6}, {7, 9, 7, 3, 9, 7}, DType::kInt32);
    Data("none", {0}, {});
    Argument("a", {}, {0.7});
    Argument("v", {2}, {0.3, 1.2});
  }

  std::vector<Value> Parameters(const BuiltModel& model) {
    std::vector<Value> parameters;
    for (const Variable& variable : model.variables) {
      if (variable.differentiated) parameters.push_back(variable.input);
    }
    return parameters;
  }

  // Why the model is refused, or else the message of a failed point.
  std::string Message(const std::string& text) {
    const absl::StatusOr<BuiltModel> model = TryBuild(text);
    if (!model.ok()) return std::string(model.status().message());
    const auto evaluate = [&](absl::Span<const Value> values) {
      return reference::Interpret(values, arrays_).values;
    };
    const auto conditions = Catching([&] { return OpenConditions({model->result}, evaluate); });
    if (!conditions.ok()) return std::string(conditions.status().message());
    for (const Condition& condition : *conditions) {
      const std::vector<HostArray> found = evaluate(Findings({condition}));
      if (auto complaint = Complaint(condition, found[0], found[1], 0)) return *complaint;
    }
    return "";
  }
};

TEST_F(Loops, RunEachSeriesInTheOrderOfTheTable) {
  const std::string sums = "for i in series(id) { state s = 10 * i; d = y[i] + s; next s = d }\n";
  ExpectResults({
      {sums + "s", "[0, 10, 0.5, 30, 9, 2.5]"},
      {sums + "d", "[0.5, 9, 2.5, 30.25, 10, 2]"},
      {sums + "last(s)", "[30.25, 2, 10]"},
      {sums + "last(d)", "[30.25, 2, 10]"},
      {"for i in range(3) { state s = 1; p = s; q = 1.0 * s; next s = 2 * s }\n"
       "[last(p), last(q), last(s)]",
       "[4., 4, 8]"},
      // Only the steps that are taken stay inside `id`.
      {"for i in range(6) { for j in range(6 - i) { for k in range(id[i + j]) { target += 1 } } }",
       "float(sum(id * arange(1, 7)))"},
      {"for i in range(5) { state p = 0, q = 1; next p = q, q = p + q }; last(q)", "8.0"},
      {"for i in range(2, 5) { state n = int(0), k = 4; next n = n + i }; n + k", "[4., 6, 9]"},
      {"for i in range(3) { state b = False; next b = ~b }; b", "[False, True, False]"},
      {"for i in range(2) { state s = 1; next s = s * where(a > 0, 2, 3) }; last(s)", "4.0"},
      {"for i in series(id) { target += y[i] }", "sum(y)"},
      {"for i in range(3) { state s = 1; for j in range(2) { state t = s; next t = 2 * t + j }\n"
       "next s = last(t) }; t",
       "[[1., 2], [5, 10], [21, 42]]"},
      {"for i in series(id) { for j in range(id[i] - 5) { target += j * y[i] } }",
       "0.5 - 6 + 2 + 6 - 0.5"},
      {"state = 2; next = 3; last = 4; for = 5; range = 1; state + next + last + for + range",
       "15"},
  });
}

TEST_F(Loops, WithNoStepsKeepTheirShapesAndStarts) {
  const std::string idle = "for i in range(len(none)) { state s = v; next s = s + none[i] }\n";
  ExpectResults(
      {{idle + "last(s)", "v"},
       {idle + "s", "zeros([0, 2])"},
       {"for i in series(none) { state s = v; next s = s * none[i] }; last(s)", "zeros([0, 2])"},
       {"hmm_marginal(zeros([0, 2]), eye(2), v)", "0.0"}});
}

TEST_F(Loops, RefuseWhatMeansNothing) {
  ExpectErrors({
      {"for i in range(3) { state s = 0; next s = v }; s", "start it with that shape"},
      {"for i in range(3) { state s = int(0); next s = 0.5 }; s", "starts as int64"},
      {"for i in range(3) { s = 0; next s = 1 }; s", "s is not a state of this loop"},
      {"for i in range(3) { state s = 0; next s = 1; next s = 2 }; s", "already has a next"},
      {"for i in range(3) { state s = 0; for j in range(2) { next s = 1 } }; s", "not a state of"},
      {"for i in range(3) { state s = 0; p = s; next p = 1 }; s", "p is not a state"},
      {"for i in range(3) { for j in range(i) { t = j }; u = t; target += u; output w = u }",
       "length varies"},
      {"state s = 0; s", "belongs inside a loop"},
      {"for i in range(3) { state s = 0\n", "{ is never closed"},
      {"for i in range(3) { def f(x) = x + i }; f(1)", "is used outside"},
      {"for i in range(3) { z = y[:i] }; z", "the same in every step"},
      {"for i in range(a) { z = i }; z", "must be one integer"},
      {"last(y)", "from a loop that has ended"},
      {"ode(g, 1, 0, 1)", "write ode(f, y0, t0, t1"},
      {"def f(t, x) = x; ode(f, 1, 0, v)", "must be scalars"},
      {"def f(t, x) = x; ode(f, 1, 0, 1, steps=2, rtol=1)", "does not adapt"},
  });
}

TEST_F(Loops, NameTheLineTheSeriesAndTheStep) {
  const std::string start = "for i in series(id) {\nstate s = a\nnext s = s + y[i]\n";
  EXPECT_EQ(Message(start + "y[i] ~ normal(0, s) }"),
            "line 4, column 8: sigma of normal must be positive and finite, but it is "
            "-0.30000000000000004 at step 1 of series 9 (row 4)");
  EXPECT_EQ(Message(start + "target += where(s > 0, normal_lpdf(y[i], 0, s), 0) }"), "");
  EXPECT_THAT(Message(start + "target += s * y[i + 1] }"),
              HasSubstr("less than 6, but it is 6 at step 2 of series 7 (row 5)"));
  EXPECT_THAT(Message("for i in range(6) { for j in range(7 - i) {\n"
                      "for k in range(id[i + j]) { target += a } } }"),
              HasSubstr("less than 6, but it is 6"));
  EXPECT_THAT(Message(start + "target += log(s) }"),
              HasSubstr("line 4, column 11: the target must be a number, but it is nan at step 1"));
  EXPECT_THAT(Message(start + "z = normal_lpdf(0, 0, s) }; z"), HasSubstr("step 1 of series 9"));
  EXPECT_THAT(
      Message("def f(t, x, k) = -k * x\n" + start +
              "target += ode(f, s, 0, 1, where(i == 2, 1e6, 1), max_steps=30) }"),
      testing::AllOf(HasSubstr("line 5"), HasSubstr("stiff"), HasSubstr("step 1 of series 7")));
}

TEST_F(Loops, RefuseIntegersThatOverflowInAStep) {
  const auto doubled = [&](int steps) {
    return Message(absl::StrCat("for i in range(", steps,
                                ") { state n = int(1)\nnext n = 2 * n }; a * last(n)"));
  };
  EXPECT_EQ(doubled(62), "");
  EXPECT_THAT(doubled(70), testing::AllOf(HasSubstr("line 2, column 12"),
                                          HasSubstr("must fit in int64"), HasSubstr("step 62")));
  const std::string sum = "for i in series(id) { state s = a\n";
  EXPECT_THAT(Message(sum + "next s = s + id[i] * 1100000000000000000 }; last(s)"),
              testing::AllOf(HasSubstr("must fit in int64"), HasSubstr("9.9e+18")));
  EXPECT_THAT(Message(sum + "for j in range(id[i]) { state n = int(1); next n = 200 * n }\n"
                            "next s = last(n) }; last(s)"),
              HasSubstr("must fit in int64"));
}

TEST_F(Loops, SolveEquationsAndExponentiateMatrices) {
  const std::string decay = "def f(t, x, k) = t - k * x\n";
  const auto exact = [](double t0, double t1) {
    const auto drift = [](double t) { return t / 0.7 - 1 / 0.49; };
    return drift(t1) + (2 - drift(t0)) * std::exp(-0.7 * (t1 - t0));
  };
  EXPECT_NEAR(Number(decay + "ode(f, 2, 1, 9, a)"), exact(1, 9), 2e-5);
  EXPECT_NEAR(Number(decay + "ode(f, 2, 1, -2, a, rtol=1e-10, atol=1e-10)"), exact(1, -2), 1e-8);
  EXPECT_NEAR(Number(decay + "ode(f, 2, 1, 9, a, steps=300)"), exact(1, 9), 1e-9);
  EXPECT_EQ(Number(decay + "ode(f, 2, 1, 1, a)"), 2);
  ExpectResults({{"expm([[0, 9], [-9, 0]])", "[[cos(9), sin(9)], [-sin(9), cos(9)]]"},
                 {"expm(v[:, None, None] * [[-50]])", "exp(-50 * v)[:, None, None]"},
                 {"expm(zeros([2, 2]))", "eye(2)"}});

  // An interval of no length still has slopes in both of its ends.
  Argument("b", {}, {0.7});
  const BuiltModel still = Built(decay + "ode(f, 2, a, b, 3)");
  const std::vector<Value> slopes = Gradient(still.result, Parameters(still));
  EXPECT_NEAR(Run(slopes[0]).DoubleAt(0), 5.3, 1e-13);
  EXPECT_NEAR(Run(slopes[1]).DoubleAt(0), -5.3, 1e-13);
}

TEST_F(Loops, SolveEquationsWithTheRightDerivativesWhereTheSolutionRests) {
  Argument("c", {}, {0});
  for (const auto& [text, expected] : std::vector<std::pair<std::string, double>>{
           {"def f(t, x) = c - x; ode(f, 0, 0, 10)", 1 - std::exp(-10)},
           {"def f(t, x) = x * (1 - x); ode(f, c, 0, 3)", std::exp(3)},
           {"def f(t, x) = [x[1], -sin(x[0])]; ode(f, [c, 0], 0, 10)[0]", std::cos(10)},
           {"def f(t, x) = [x[1] - x[0], x[0] - x[1]]; ode(f, [1 + c, 1], 0, 10)[0]", 0.5},
           // The other element moves, but slowly.
           {"def f(t, x) = [-0.1 * x[0], c - 50 * x[1]]; ode(f, [1, 0], 0, 5)[1]", 0.02}}) {
    const BuiltModel model = Built(text);
    const double slope = Run(Gradient(model.result, Parameters(model))[0]).DoubleAt(0);
    EXPECT_NEAR(slope, expected, 1e-3 * std::abs(expected)) << text;
  }
  // The Jacobian starts out infinite, or nearly so.
  for (const char* start : {"0", "1e-300"}) {
    const std::string text = absl::StrCat("def f(t, x) = 1 - sqrt(x); ode(f, ", start, ", 0, 50)");
    EXPECT_EQ(Message(text), "");
    EXPECT_NEAR(Number(text), 1, 1e-5);
  }
}

TEST_F(Loops, FiltersMatchSumsOverAllPaths) {
  Data("gappy", {3, 2}, {0.5, NAN, NAN, NAN, 1, -2});
  const std::string hmm =
      "A = [[0.9, 0.1], [0, 1]]; e = normal_lpdf(y[:3, None], v, a); p = exp(e)\n"
      "paths = (p[0] * [0.4, 0.6])[:, None, None] * (A * p[1])[:, :, None] * (A * p[2])\n";
  ExpectResults({
      {hmm + "hmm_marginal(e, A, [0.4, 0.6])", hmm + "log(sum(paths))"},
      {hmm + "hmm_states(e, A, [0.4, 0.6])[1]", hmm + "sum(paths, axis=[0, 2]) / sum(paths)"},
      // The state that fits best cannot be reached.
      {"hmm_marginal([[-5000, 0], [-5000, 0]], eye(2), [1, 0])", "-1e4"},
      {"hmm_marginal([[-inf, 0], [0, 0]], eye(2), [1, 0])", "-inf"},
      {"kalman_marginal(y, 1, a, 1, 2, 0, 3, id)[2]",
       "multi_normal_lpdf([-1, 1], [0, 0], [[5 + a, 3 + a], [3 + a, 5 + 2 * a]])"},
      {"kalman_marginal(gappy, eye(2), 0, [[1, 0], [1, 1]], v, v, 1)",
       "multi_normal_lpdf([0.5, 1, -2], [0.3, 0.3, 1.5], [[1.3, 1, 1], [1, 1.3, 1], [1, 1, 3.2]])"},
  });
}

TEST_F(Loops, SmoothStatesAsConditioningOnTheWholeSeriesDoes) {
  Data("gappy", {3}, {0.5, NAN, NAN});
  // The levels of series 9 are in rows 1 and 4, and have the prior covariance K.
  const std::string level =
      "K = [[3 + a, 3 + a], [3 + a, 3 + 2 * a]]; W = solve(K + 2 * eye(2), K)\n";
  // A level and its trend, of which the first row sees the level.
  const std::string trend =
      "F = [[1., 1], [0, 1]]; Q = diag(v); P = F @ F.T + Q; gain = P[0] / (P[0, 0] + a)\n"
      "m = F @ v + gain * (0.5 - sum(v)); V = P - outer(gain, P[0])\n";
  ExpectResults({
      {"kalman_states(y, 1, a, 1, 2, 0, 3, id)[[1, 4], 0]", level + "[-1, 1] @ W"},
      {"kalman_covariances(y, 1, a, 1, 2, 0, 3, id)[[1, 4], 0, 0]", level + "diag(K - K @ W)"},
      {trend + "kalman_states(gappy, F, v, [1, 0], a, v, 1)", trend + "[m, F @ m, F @ F @ m]"},
      {trend + "kalman_covariances(gappy, F, v, [1, 0], a, v, 1)[:2]",
       trend + "[V, F @ V @ F.T + Q]"},
  });
}

TEST_F(Loops, RefuseInvalidCovariancesInAKalmanFilter) {
  ExpectErrors(
      {{"kalman_marginal(y, 1, -a, 1, 50, 0, 50)", "variances in Q must be at least 0"},
       {"kalman_marginal(y, eye(2), [[1, 0], [a, 1]], v, 1, 0, 1)", "Q must be symmetric"}});
}

// Each kind of loop, on 11 series of uneven lengths.
constexpr char kEverything[] = R"(
def f(t, x, k) = [-k * x[0], k * x[0] - x[1] / (1 + t * t)]
for i in series(g) {
  state x = v, m = z[i]
  moved = ode(f, x, a, a + abs(z[i]), v[g[i] % 2], rtol=1e-9, atol=1e-9)
  z[i] ~ normal(m + moved[1], a + m * m)
  next x = moved + 0.5, m = 0.5 * m + a * moved[0]
}
target += sum(sin(m)) + sum(last(x) ** 2)
A = [[1 - a, a], [0, 1]]
target += hmm_marginal(normal_lpdf(z[:, None], v, a), A, [1, 0], g)
target += kalman_marginal(where(z > 0.8, nan, z), expm(-A), v, [1, a], a, v, 1, g)
)";

class UnevenLoops : public Loops {
 protected:
  UnevenLoops() {
    std::vector<double> z, g;
    for (int row = 0; row < 24; ++row) {
      z.push_back(row == 5 ? 0 : std::sin(row + 1));
      g.push_back(row < 11 ? row : row * row % 7);
    }
    Data("z", {24}, z);
    Data("g", {24}, g, DType::kInt32);
  }
};

TEST_F(UnevenLoops, HaveDerivativesOfEveryOrder) {
  const BuiltModel model = Built(kEverything);
  EXPECT_TRUE(DerivativesAgree({model.result}, Parameters(model), arrays_, {.tolerance = 1e-5}));
}

class ScheduledLoops : public UnevenLoops, public testing::WithParamInterface<Schedule> {
 protected:
  static DeviceRunOptions Options() { return {.plan = {GetParam()}}; }

  std::vector<Value> WithGradient(const BuiltModel& model) {
    std::vector<Value> roots = Gradient(model.result, Parameters(model));
    roots.push_back(model.result);
    return WithoutChecks(roots);
  }
};

TEST_P(ScheduledLoops, MatchTheInterpreter) {
  const BuiltModel model = Built(kEverything);
  EXPECT_TRUE(DeviceAgrees(WithGradient(model), arrays_, Options(), 1e-9));
}

TEST_P(ScheduledLoops, RunBothWaysInOneKernelOfAnyLength) {
  std::vector<std::string> sources;
  for (const char* steps : {"5000", "6000"}) {
    const BuiltModel model = Built(absl::StrCat(
        "for i in range(", steps, ") { state s = v; target += s[0]; next s = sin(a * s) }"));
    const Explanation plan = ExplainOnDevice(WithGradient(model), arrays_, Options()).value();
    EXPECT_THAT(plan.kernels, testing::Contains(testing::Field(&Explanation::Kernel::computes,
                                                               HasSubstr("forward and backward"))));
    EXPECT_GT(OperationsIn({model.result}), 4 * std::stod(steps));
    sources.push_back(plan.source);
  }
  EXPECT_EQ(sources[0], sources[1]);
}

// Groups that run later use the scratch memory of earlier ones.
TEST_P(ScheduledLoops, KeepStatesOnlyForTheSeriesThatAreRunning) {
  constexpr int kSteps = 100;
  const int64_t count = int64_t{TestDevice().info().compute_units} * 5000 + 3;
  Graph graph;
  const Value rate = Input(graph, "a", {DType::kFloat64, {}}, false);
  const Value x = StandIn(graph, rate.type());
  const Value start = Cast(Iota(graph, {count}, 0), DType::kFloat64);
  const LoopResults loop({.lengths = Full(graph, kSteps, {DType::kInt64, {count}}),
                          .offsets = Iota(graph, {kSteps}, 0) * Extent(graph, count),
                          .slots = count * kSteps,
                          .states = {{x, start, x * (rate + 0.3)}}});
  const DeviceRun run = RunOnDevice(Gradient(loop.Last(0), {rate}), arrays_, Options()).value();
  const double expected = kSteps * 0.5 * static_cast<double>(count * (count - 1));
  EXPECT_NEAR(run.values[0].DoubleAt(0), expected, 1e-12 * expected);
  EXPECT_LT(run.explanation.arena_bytes, count * kSteps * 8 / 2);
}

// With equal emissions and rows that sum to 1, every path counts, so the answer is known.
TEST_P(ScheduledLoops, TakeSeveralLaunchesForALongSeriesAndDoNotOverflow) {
  constexpr int kLong = 200'000, kRows = kLong + 9;
  std::vector<double> ids(kRows);
  for (int k = 0; k < 9; ++k) ids[1000 * k] = k % 4 + 1;
  Data("long", {kRows}, ids, DType::kInt32);
  const BuiltModel model = Built(
      "A = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]\n"
      "sum(hmm_marginal(-a * ones([len(long), 3]), A, [1, 0, 0], long))");
  const DeviceRun run = RunOnDevice(WithGradient(model), arrays_, Options()).value();
  EXPECT_NEAR(run.values[0].DoubleAt(0), -kRows, 1e-9 * kRows);
  EXPECT_NEAR(run.values[1].DoubleAt(0), -0.7 * kRows, 1e-9 * kRows);
  EXPECT_THAT(run.explanation.kernels, testing::Contains(testing::Field(
                                           &Explanation::Kernel::computes, HasSubstr("launches"))));
}

INSTANTIATE_FOR_BOTH_SCHEDULES(ScheduledLoops);

}  // namespace
}  // namespace gradport
