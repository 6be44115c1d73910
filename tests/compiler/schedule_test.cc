// How loops go to threads and lanes, and where values live.

#include <gmock/gmock.h>

#include "core/graph/math_ops.h"
#include "core/schedule/tiling.h"
#include "tests/compiler/plans.h"

namespace gradport {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string FirstScheduled(const std::vector<Value>& results, const DeviceFacts& device) {
  Plan plan = PlanOf(results, device);
  return TextOf(plan, ScheduleKernels(plan).at(0).body);
}

// A loop over `draws` for each row, with a value that is carried to a second one.
Value Shares(Problem& p, int64_t rows, int64_t draws) {
  return RowLogSumExp(Lgamma(p.Param("a", {}) * Table(p, "e", {rows, draws})));
}

// How the rows and the first shared loop are dealt.
std::pair<AxisMapping, AxisMapping> TilingOf(int64_t rows, int64_t draws) {
  Problem p;
  const Plan plan = PlanOf({Shares(p, rows, draws)}, kGpu);
  const auto& kernel = std::get<RowKernel>(plan.kernels.at(0).work);
  const Tiling tiling = ChooseTiling(plan, kernel, 1 << 16, 1 << 16);
  const Loop* over_rows = kernel.body.back().as<Loop>();
  const auto inner = std::ranges::find_if(over_rows->body, &Statement::as<Loop>);
  return {tiling.loops.at(over_rows), tiling.loops.at(inner->as<Loop>())};
}

TEST(CpuSchedule, TakesEightRowsAtATime) {
  Problem p;
  EXPECT_EQ(FirstScheduled({Exp(Table(p, "x", {1000}))}, kCpu), R"(
let t0 = group
let t1 = t0 * 32768
let t2 = t1 + 32768
let t3 = minimum(t2, 1000)
loop t4 in t1..t3 by 8:
  let t5 = t3 - t4
  let t6 = minimum(t5, 8)
  let t7 x8 = lane
  let t8 x8 = t7 < t6
  let t9 x8 = where(t8, t7, 0)
  let t10 x8 = t4 + t9
  let t11 x8 = x[t4]
  let t12 x8 = exp(t11)
  b0[t4] = t12 if t6
)");
}

TEST(GpuSchedule, GivesEachThreadSeveralLightRows) {
  Problem p;
  const std::string text = FirstScheduled({-Table(p, "x", {1'000'000})}, kGpu);
  EXPECT_EQ(Count(text, "= x["), 4);
  EXPECT_THAT(text, Not(HasSubstr("barrier")));
}

TEST(GpuSchedule, KeepsARowsValuesInRegisters) {
  Problem p;
  const Value row_sum = Sum(Table(p, "W", {100'000, 8}), {1});
  EXPECT_THAT(FirstScheduled({Exp(row_sum)}, kGpu), Not(HasSubstr("local")));
}

TEST(GpuSchedule, NeighbouringThreadsTakeTheLoopAlongWhichMemoryRuns) {
  const auto [rows, draws] = TilingOf(100'000, 2000);  // Too wide for panels.
  EXPECT_EQ(draws.thread_stride, 1);
  EXPECT_GE(draws.threads, 16);
  EXPECT_EQ(rows.thread_stride, draws.threads);
}

TEST(GpuSchedule, FewerRowsGetMoreThreadsEach) {
  EXPECT_GT(TilingOf(500, 256).second.threads, TilingOf(5'000'000, 256).second.threads);
}

TEST(GpuSchedule, WhatIsCarriedFitsInLocalMemory) {
  for (const auto& [draws, kibibytes] : {std::pair{40, 48},
                                         {200, 48},
                                         {1000, 48},
                                         {4900, 48},
                                         {200, 32},
                                         {1000, 32},
                                         {2900, 32},
                                         {4900, 32}}) {
    Problem p;
    DeviceFacts device = kGpu;
    device.local_bytes = kibibytes << 10;
    Plan plan = PlanOf({Shares(p, 100'000, draws)}, device);
    int64_t end = 0;
    const std::function<void(const Block&)> look = [&](const Block& block) {
      for (const Statement& statement : block) {
        const Let* let = statement.as<Let>();
        if (let != nullptr && let->slot) end = std::max(end, *let->slot + let->shape[0]);
        if (statement.body() != nullptr) look(*statement.body());
      }
    };
    look(ScheduleKernels(plan).at(0).body);
    EXPECT_EQ(end >= draws, 8 * draws < device.local_bytes) << draws;
    EXPECT_LE(8 * end + 64, device.local_bytes) << draws;
  }
}

TEST(GpuSchedule, OnlyNvidiasThreadsExchangeRegisters) {
  Problem p;
  const Value total = Total(Table(p, "x", {1'000'000}) * p.Param("a", {}));
  EXPECT_EQ(Count(FirstScheduled({total}, kNvidia), "exchange("), 5);
  EXPECT_EQ(Count(FirstScheduled({total}, kGpu), "exchange("), 0);
}

}  // namespace
}  // namespace gradport
