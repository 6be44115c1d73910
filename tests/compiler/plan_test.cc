// What the planner fuses, shares, carries and stores.

#include <gmock/gmock.h>

#include <functional>

#include "core/graph/loop.h"
#include "core/graph/math_ops.h"
#include "core/plan/arena.h"
#include "core/plan/print.h"
#include "tests/compiler/plans.h"
#include "tests/support/random_nests.h"

namespace gradport {
namespace {

using testing::HasSubstr;

// The log of the sum, over the draws, of exp(f(x * e)).
Value OverDraws(Problem& p, int64_t draws, const std::function<Value(Value)>& f) {
  const Value terms = Exp(f(p.Param("x", {}) * Table(p, "e", {1000, draws})));
  return Total(Log(Sum(terms, {1})));
}

TEST(Plan, BothPassesOfARowShareOneLoop) {
  Problem p;
  const Value target = Total(Exp(Dot(Table(p, "X", {1000, 3}), p.Param("b", {3}))));
  const Plan plan = PlanOf(p.WithGradient(target), kGpu);
  ASSERT_EQ(plan.kernels.size(), 2);
  EXPECT_EQ(LoopsOf(plan, 0), R"(
let t0[3]
for i0 in 0..3:
  t0[i0] = b[i0]
reduce row in 0..1000:
  let t1
  for i0 in 0..3:
    t1 sum= X[row, i0] * t0[i0]
  let t2
  %0 = exp(t1)
  t2 = %0
  b2[group] sum= %0
  for i0 in 0..3:
    b3[group, i0] sum= chain(t2, X[row, i0])
)");
  EXPECT_EQ(LoopsOf(plan, 1), R"(
let t0
for i0 in groups:
  t0 sum= b2[i0]
let t1[3]
for i0 in 0..3, i1 in groups:
  t1[i0] sum= b3[i1, i0]
b0 = t0
for i0 in 0..3:
  b1[i0] = t1[i0]
)");
}

TEST(Plan, ALongInnerAxisIsALoopThatStagesShare) {
  Problem p;
  const Value target = OverDraws(p, 500, [](Value z) { return z; });
  EXPECT_EQ(LoopsOf(PlanOf(p.WithGradient(target), kGpu), 0), R"(
let t0
t0 = x
reduce row in 0..1000:
  let t1 = 0
  let t2 = 0
  reduce s0 in 0..500:
    let t3
    t3 = exp(t0 * e[row, s0])
    t1 sum= t3
    t2 sum= chain(t3, e[row, s0])
  b2[group] sum= log(t1)
  b3[group] sum= chain(1 / t1, t2)
)");
}

TEST(Plan, AShortInnerAxisIsHeldWhole) {
  Problem p;
  const Value target = OverDraws(p, 8, [](Value z) { return z; });
  const std::string loops = LoopsOf(PlanOf(p.WithGradient(target), kGpu), 0);
  EXPECT_THAT(loops, testing::Not(HasSubstr("s0")));
  EXPECT_EQ(Count(loops, "exp("), 1);
}

// Each draw's term is needed for the maximum, and again once that is known.
std::string LoopsOfLogSumExp(int64_t draws, const std::function<Value(Value)>& f,
                             const DeviceFacts& device) {
  Problem p;
  return LoopsOf(
      PlanOf({RowLogSumExp(f(p.Param("x", {}) * Table(p, "e", {100'000, draws})))}, device), 0);
}

TEST(Plan, ACostlyValueIsCarriedToTheNextLoopIfItHasRoom) {
  const auto costly = [](Value z) { return Lgamma(z); };
  EXPECT_EQ(Count(LoopsOfLogSumExp(500, costly, kGpu), "lgamma("), 1);
  EXPECT_THAT(LoopsOfLogSumExp(500, costly, kGpu), HasSubstr("[500]\n"));
  EXPECT_EQ(Count(LoopsOfLogSumExp(7000, costly, kGpu), "lgamma("), 2);
  EXPECT_EQ(Count(LoopsOfLogSumExp(7000, costly, kCpu), "lgamma("), 1);
  EXPECT_EQ(Count(LoopsOfLogSumExp(
                      500, [](Value z) { return Sqrt(z); }, kGpu),
                  "sqrt("),
            2);
}

TEST(Plan, AMixedLogitGoesOverItsTasksOnce) {
  for (const DeviceFacts& device : {kCpu, kGpu}) {
    Problem p;
    const Plan plan = PlanOf(p.WithGradient(MixedLogit(p, 300, 8, 200)), device);
    EXPECT_EQ(plan.kernels.size(), 2);
    EXPECT_EQ(Count(LoopsOf(plan, 0), " s1 in 0..8"), 1);
  }
}

TEST(Plan, ASumThatKeepsASharedLoopIsTransposed) {
  Problem p;
  const Value z =
      BroadcastInto(Table(p, "x", {100'000}), {100'000, 300}, {0}) * p.Param("b", {300});
  const Plan plan = PlanOf(p.WithGradient(Total(Log(Sum(Exp(z), {1})))), kCpu);
  ASSERT_EQ(plan.kernels.size(), 3);
  EXPECT_EQ(LoopsOf(plan, 1), R"(
let t0
for i0 in groups:
  t0 sum= b2[i0]
b0 = t0
parallel part in 0..25:
  parallel row in 0..300:
    let t1 = 0
    reduce s0 in (part * 4000)..minimum((part * 4000) + 4000, 100000):
      let t2
      t2 = exp(x[s0] * b[row])
      t1 sum= chain(chain(1 / b4[s0], t2), x[s0])
    b3[part, row] = t1
)");
}

// The last value of x, where each step of each series makes it `step(x)`.
Value LastOf(Value start, int64_t steps, const std::function<Value(Value)>& step) {
  Graph& graph = start.graph();
  const int64_t series = start.shape()[0];
  const Value x = StandIn(graph, {start.dtype(), {}});
  return LoopResults({.lengths = Full(graph, static_cast<double>(steps), {DType::kInt64, {series}}),
                      .offsets = Iota(graph, {steps}, 0) * Integer(graph, series),
                      .slots = series * steps,
                      .states = {{x, start, step(x)}}})
      .Last(0);
}

TEST(Plan, ARecurrenceAndItsReverseAreTwoLoopsOfOneKernel) {
  Problem p;
  const Value a = p.Param("a", {});
  const Value last = LastOf(Table(p, "x", {100}), 7, [&](Value x) { return Exp(a * x); });
  EXPECT_EQ("\n" + PrintLoops(PlanOf(p.WithGradient(Total(last)), kGpu)).at(0), R"(
parallel series in 0..100:
  let t0 = x[series]
  loop t1 in 0..minimum(7, 7):
    scratch1[((((group % 2) * 7) + t1) * 64) + member] = t0
    let t2 = exp(a * t0)
    t0 = t2
  let t3 = 0
  let t4 = 1
  loop t5 in (minimum(7, 7) + -1)..-1 by -1:
    %0 = exp(a * scratch1[((((group % 2) * 7) + t5) * 64) + member])
    %1 = chain_add(chain(t4, %0), scratch1[((((group % 2) * 7) + t5) * 64) + member], t3)
    let t6 = %1
    let t7 = chain(chain(t4, %0), a)
    t3 = t6
    t4 = t7
  stored0[series] = t0
  stored1[series] = t3
)");
}

TEST(Plan, AStepThatSumsThousandsOfTermsIsPrinted) {
  constexpr int kTerms = 24'000;
  Problem p;
  const Value weights = Table(p, "w", {kTerms});
  const Value last = LastOf(Table(p, "x", {2}), 3, [&](Value x) { return Total(x * weights); });
  EXPECT_EQ(Count(PrintLoops(PlanOf({last}, kGpu)).at(0), "w["), kTerms);
}

TEST(Plan, DrawsThatRowsShareTakeNoSecondPass) {
  Problem p;
  const Value noise = p.Param("s", {}) * Table(p, "e", {2000});
  const Value z = BroadcastInto(Table(p, "x", {100'000}), {100'000, 2000}, {0}) + noise;
  const Plan plan = PlanOf(p.WithGradient(Total(Log(Sum(Exp(z), {1})))), kGpu);
  EXPECT_EQ(plan.kernels.size(), 2);
  EXPECT_EQ(Count(LoopsOf(plan, 0), "exp("), 1);
}

TEST(Plan, AHugeArrayOfSomePiecesIsNotStored) {
  Problem p;
  std::vector<Value> columns(20);
  for (int k = 0; k < 20; ++k)
    columns[k] = Table(p, "x", {10'000'000, 1}) * p.Param(absl::StrCat("b", k), {});
  Plan plan = PlanOf({Total(RowLogSumExp(Concatenate(columns, 1)))}, kGpu);
  EXPECT_LT(LayOutArena(plan).bytes, 10'000'000);
}

TEST(Plan, RandomNestsPassTheVerifierOnEveryTarget) {
  for (int seed = 0; seed < 60; ++seed) {
    Problem p;
    const Value target = RandomNest(p, seed, 100'000).Target();
    std::vector<Value> results = p.WithGradient(target);
    if (seed % 3 == 0) results = Jvp(results, p.params(), p.params());
    for (const DeviceFacts& device : {kCpu, kGpu, kNvidia})
      EXPECT_NO_THROW(ProgramOf(results, device)) << "seed " << seed;
  }
}

// How much longer the source is when the model takes twice the steps.
double GrowthOf(int steps, const std::function<Value(Problem&, int)>& model,
                const DeviceFacts& device) {
  const auto bytes = [&](int count) {
    Problem p;
    const Value result = model(p, count);
    return static_cast<double>(ProgramOf(p.WithGradient(result), device).source.size());
  };
  return bytes(2 * steps) / bytes(steps);
}

class CodeSize : public testing::TestWithParam<DeviceFacts> {
 protected:
  // Code that grew with the square of the steps would give 4.
  static void ExpectLinear(int steps, const std::function<Value(Problem&, int)>& model) {
    EXPECT_LT(GrowthOf(steps, model, GetParam()), 2.6);
  }
};
INSTANTIATE_TEST_SUITE_P(, CodeSize, testing::Values(kCpu, kGpu),
                         [](const auto& test) { return test.param.gpu ? "Gpu" : "Cpu"; });

TEST_P(CodeSize, HalvingALongArray) {
  ExpectLinear(7, [](Problem& p, int levels) {
    Value x = Table(p, "x", {1 << 26, 2}) * p.Param("a", {});
    for (int k = 0; k < levels; ++k) {
      const int64_t half = x.shape()[0] / 2;
      x = Apply("tanh", Slice(x, 0, 0, half, 2) * Slice(x, 0, 1, half, 2));
    }
    return Total(x);
  });
}

TEST_P(CodeSize, ShiftingAlongARow) {
  ExpectLinear(12, [](Problem& p, int steps) {
    Value x = Table(p, "x", {10'000, 28}) * p.Param("a", {});
    for (int k = 0; k < steps; ++k) {
      const int64_t rest = x.shape()[1] - 1;
      x = Apply("tanh", Slice(x, 1, 0, rest) * Slice(x, 1, 1, rest));
    }
    return Total(x);
  });
}

TEST_P(CodeSize, CentringAgainAndAgain) {
  ExpectLinear(16, [](Problem& p, int steps) {
    Value x = Table(p, "x", {10'000}) * p.Param("a", {});
    for (int k = 0; k < steps; ++k) x = Apply("tanh", x - Total(x));
    return Total(x);
  });
}

TEST_P(CodeSize, AChainOfRowsWithScalarsFromOneVector) {
  ExpectLinear(250, [](Problem& p, int steps) {
    const Value both = p.Param("ab", {2}), a = Slice(both, 0, 0, 1), b = Slice(both, 0, 1, 1);
    Value x = Table(p, "x", {1000});
    for (int k = 0; k < steps; ++k) x = x + Apply("tanh", x * a + k) * b;
    return Total(x);
  });
}

TEST_P(CodeSize, AChainOfShortVectorsThatIsStacked) {
  ExpectLinear(160, [](Problem& p, int steps) {
    const Value rate = p.Param("rate", {2});
    std::vector<Value> path = {p.Param("start", {2})};
    for (int k = 0; k < steps; ++k)
      path.push_back(path.back() + rate * Exp(Slice(path.back(), 0, 1, 2, -1)));
    return Total(Apply("sin", Concatenate(path, 0)));
  });
}

TEST_P(CodeSize, StackedColumnsOfDataShareOneKernel) {
  Problem p;
  std::vector<Value> columns;
  columns.reserve(400);
  for (int k = 0; k < 400; ++k)
    columns.push_back(Reshape(Table(p, absl::StrCat("x", k), {1000}), {1000, 1}));
  const Program program = ProgramOf({Concatenate(columns, 1)}, GetParam());
  EXPECT_EQ(Count(program.source, "\nkernel "), 1);
}

}  // namespace
}  // namespace gradport
