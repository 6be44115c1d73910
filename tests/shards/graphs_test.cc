// Any graph gives the same results when it is cut, whichever of its data is sharded.
#include <gtest/gtest.h>

#include <map>

#include "core/graph/builder.h"
#include "core/graph/traverse.h"
#include "core/runtime/host_executable.h"
#include "core/shards/placer.h"
#include "tests/random_graphs/generator.h"
#include "tests/shards/simulation.h"
#include "tests/support/derivatives.h"

namespace gradport::shards {
namespace {

void ExpectRandomGraphsToAgree(Scale scale, uint64_t count) {
  std::map<Cut::Kind, int> cuts;
  for (const uint64_t seed : Seeds(0, count)) {
    const RandomGraph g = GenerateGraph(seed, scale, 2 + static_cast<int>(seed % 9));
    std::vector<Value> results = Gradient(g.outputs.back(), g.parameters);
    results.insert(results.end(), g.outputs.begin(), g.outputs.end());
    std::set<std::string> names;
    for (const Value node : TopologicalOrder(results)) {
      if (node->kind == Kind::kInput && node->fixed && node.rank() > 0 && node.shape()[0] > 1 &&
          node.elements() > 0 && (node->id + seed) % 5 != 0) {
        names.insert(node->as<InputInfo>().name);
      }
    }
    const Sharding sharding = ShardingOf(g.arrays, names, 1 + static_cast<int>(seed % 7));
    const double error = g.rough ? 1e-4 : 1e-12;
    ASSERT_TRUE(RanksAgree(results, sharding, g.arrays, {error, error})) << "seed " << seed;
    for (const Cut& cut : CutAtTotals(results, sharding).cuts) ++cuts[cut.kind];
  }
  EXPECT_GT(cuts[Cut::Kind::kTotal], count / 4);
  EXPECT_GT(cuts[Cut::Kind::kWhole], count / 4);
}

TEST(RandomGraphs, AgreeOnAnyNumberOfRanks) { ExpectRandomGraphsToAgree(Scale::kTiny, 400); }

TEST(RandomGraphs, AgreeWithLoops) { ExpectRandomGraphsToAgree(Scale::kLoops, 60); }

TEST(SlowRandomGraphs, Agree) {
  ExpectRandomGraphsToAgree(Scale::kTiny, 3000);
  ExpectRandomGraphsToAgree(Scale::kLoops, 400);
}

// Node by node, since few whole graphs suit the host.
TEST(RandomGraphs, GiveTheSameOnTheHost) {
  int computed = 0;
  for (const uint64_t seed : Seeds(0, 300)) {
    const RandomGraph g = GenerateGraph(seed, Scale::kTiny, 2 + static_cast<int>(seed % 4));
    const std::vector<Value> order = TopologicalOrder(Gradient(g.outputs.back(), g.parameters));
    const std::vector<HostArray> values = reference::Interpret(order, g.arrays).values;
    for (size_t k = 0; k < order.size(); ++k) {
      Signature signature;
      std::vector<Value> inputs;
      std::vector<Argument> arguments;
      for (const Value operand : order[k]->operands) {
        inputs.push_back(Input(*g.graph, std::to_string(inputs.size()), operand.type(), false));
        signature.arguments.push_back({inputs.back()});
        arguments.emplace_back(values[std::ranges::find(order, operand) - order.begin()].view());
      }
      signature.results = {{WithOperands(order[k], inputs)}};
      const auto executable = inputs.empty() ? nullptr : CompileForHost(signature);
      if (executable == nullptr) continue;
      ++computed;
      const auto found = std::get<HostArray>(executable->Run(arguments).value()[0]);
      ASSERT_TRUE(ArraysNear(found, values[k], {1e-13, 1e-13})) << ToString({order[k]});
    }
  }
  EXPECT_GT(computed, 3000);
}

TEST(Partition, DealsTheRemainderToTheFirstRanks) {
  const Partition rows = Partition::Even(7, 3);
  EXPECT_EQ(rows.runs(), (std::vector<Partition::Run>{{0, 3, 0, 0}, {3, 2, 1, 0}, {5, 2, 2, 0}}));
  EXPECT_EQ(Partition::Even(2, 5).CountOf(2), 0);
}

TEST(Partition, FindsEachPositionOnItsRank) {
  Partition rows(2);
  for (const int rank : {1, 1, 0, 1, 0}) rows.Append(rank);
  EXPECT_EQ(rows.RankOf(3), 1);
  EXPECT_EQ(rows.PlaceOf(3), 2);
  EXPECT_EQ(rows.PlaceOf(4), 1);
}

}  // namespace
}  // namespace gradport::shards
