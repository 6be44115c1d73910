// Random graphs on the device. GRADPORT_SEEDS=100-399 replaces the seeds of every suite, and
// GTEST_TOTAL_SHARDS with GTEST_SHARD_INDEX spreads them over processes.
#include <gtest/gtest.h>

#include "core/graph/traverse.h"
#include "tests/random_graphs/device_checks.h"
#include "tests/random_graphs/generator.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

std::string SeedName(const testing::TestParamInfo<uint64_t>& seed) {
  return std::to_string(seed.param);
}

// Planning compiles nothing, so it can see many more graphs than the device.
TEST(RandomGraphs, AllHaveAPlan) {
  for (const uint64_t seed : Seeds(0, 200)) {
    const RandomGraph g = GenerateGraph(seed, Scale::kSmall, 12);
    std::vector<Value> roots = Gradient(g.outputs.back(), g.parameters);
    roots.insert(roots.end(), g.outputs.begin(), g.outputs.end());
    const Schedule schedule = seed % 2 == 0 ? Schedule::kCpu : Schedule::kGpu;
    const auto plan = ExplainOnDevice(roots, g.arrays,
                                      {.plan = {schedule, static_cast<ScatterStrategy>(seed % 5)}});
    ASSERT_TRUE(plan.ok()) << plan.status() << "\nseed " << seed << "\n" << ToString(roots);
  }
}

class OnDevice : public testing::TestWithParam<uint64_t> {};

TEST_P(OnDevice, CpuSchedule) {
  EXPECT_TRUE(RandomGraphAgrees(GetParam(), Scale::kFull, Schedule::kCpu));
}

TEST_P(OnDevice, GpuSchedule) {
  EXPECT_TRUE(RandomGraphAgrees(GetParam(), Scale::kFull, Schedule::kGpu));
}

INSTANTIATE_TEST_SUITE_P(Quick, OnDevice, testing::ValuesIn(Seeds(0, 5)), SeedName);
INSTANTIATE_TEST_SUITE_P(Slow, OnDevice, testing::ValuesIn(Seeds(5, 30)), SeedName);

class SlowOclgrind : public testing::TestWithParam<uint64_t> {};

TEST_P(SlowOclgrind, GpuSchedule) {
  EXPECT_TRUE(RandomGraphAgrees(GetParam(), Scale::kSmall, Schedule::kGpu));
}

INSTANTIATE_TEST_SUITE_P(, SlowOclgrind, testing::ValuesIn(Seeds(1000, 15)), SeedName);

}  // namespace
}  // namespace gradport
