// Any graph gives the same results when it is cut, whichever of its data is sharded.
#include <gtest/gtest.h>

#include <map>

#include "core/graph/traverse.h"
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
