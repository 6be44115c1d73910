// Random graphs with loops, whose steps hold every other kind of node.
#include <gmock/gmock.h>

#include <set>

#include "core/graph/loop.h"
#include "core/graph/traverse.h"
#include "tests/random_graphs/device_checks.h"
#include "tests/random_graphs/generator.h"
#include "tests/support/arrays.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

TEST(RandomLoops, HaveDerivativesBatchesAndPlans) {
  std::set<Kind> kinds;
  for (const uint64_t seed : Seeds(0, 150)) {
    SCOPED_TRACE(seed);
    const RandomGraph g = GenerateGraph(seed, Scale::kLoops, 2);
    for (const Value node : TopologicalOrder(g.outputs)) {
      if (node->kind != Kind::kLoop) continue;
      for (const Value inner : TopologicalOrder(BodyOf(node).Roots())) kinds.insert(inner->kind);
    }
    std::vector<Value> roots = Gradient(g.outputs.back(), g.parameters);
    roots.insert(roots.end(), g.outputs.begin(), g.outputs.end());
    const auto plan =
        ExplainOnDevice(roots, g.arrays, {.plan = {seed % 2 ? Schedule::kCpu : Schedule::kGpu}});
    ASSERT_TRUE(plan.ok()) << plan.status() << "\n" << ToString(roots);
    if (g.rough) continue;
    ASSERT_TRUE(DerivativesAgree(g.outputs, g.parameters, g.arrays, {.step = 1e-6}))
        << ToString(g.outputs);

    reference::Arrays other = g.arrays;
    for (const Value parameter : g.parameters) {
      HostArray& array = other.at(parameter->as<InputInfo>().name);
      for (double& x : array.mutable_elements<double>()) x *= 1 - 1e-4;
    }
    ASSERT_TRUE(BatchAgrees(roots, g.parameters, {g.arrays, other}));
  }
  EXPECT_THAT(kinds, testing::IsSupersetOf({Kind::kLoop, Kind::kGather, Kind::kScatterAdd,
                                            Kind::kScan, Kind::kEmbed, Kind::kReduce}));
}

class LoopsOnDevice : public testing::TestWithParam<uint64_t> {};

TEST_P(LoopsOnDevice, CpuSchedule) {
  EXPECT_TRUE(RandomGraphAgrees(GetParam(), Scale::kLoops, Schedule::kCpu));
}

TEST_P(LoopsOnDevice, GpuSchedule) {
  EXPECT_TRUE(RandomGraphAgrees(GetParam(), Scale::kLoops, Schedule::kGpu));
}

INSTANTIATE_TEST_SUITE_P(Quick, LoopsOnDevice, testing::ValuesIn(Seeds(0, 1)));
INSTANTIATE_TEST_SUITE_P(Slow, LoopsOnDevice, testing::ValuesIn(Seeds(1, 20)));

}  // namespace
}  // namespace gradport
