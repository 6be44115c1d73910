#include "tests/shards/simulation.h"

#include <utility>

#include "core/shards/localize.h"

namespace gradport::shards {
namespace {

HostArray ShardOf(const HostArray& whole, const Split& split, int rank) {
  HostArray shard = {split.ShardType(whole.type, rank), ""};
  ByteOwners owners(split, whole.type.shape, ByteSize(whole.type.dtype), /*row_major=*/true);
  for (int64_t offset = 0; offset < whole.type.bytes();) {
    const auto [owner, bytes] = owners.Next(whole.type.bytes());
    if (owner == rank) shard.bytes.append(whole.bytes, offset, bytes);
    offset += bytes;
  }
  return shard;
}

}  // namespace

Sharding ShardingOf(const reference::Arrays& arrays, std::set<std::string> names, int ranks) {
  return {ranks, std::move(names),
          [&arrays](Value value) { return reference::Interpret({value}, arrays).values[0]; }};
}

std::vector<HostArray> Simulate(const CutGraph& graph, const Sharding& sharding,
                                const reference::Arrays& arrays) {
  reference::Arrays everywhere = arrays;
  for (const std::string& name : sharding.names) everywhere.erase(name);
  std::vector<reference::Arrays> seen(sharding.ranks, everywhere);
  Portions portions;
  for (const Cut& cut : graph.cuts) {
    std::vector<std::string> parts;
    for (int rank = 0; rank < sharding.ranks; ++rank) {
      const Value part = Localizer(graph, rank, portions).PartOf(cut);
      for (const Value node : InputsUnder({part}, /*fixed=*/true)) {
        const auto* portion = portions.Find(node);
        if (portion == nullptr) continue;
        const bool sharded = portion->source->kind == Kind::kInput &&
                             sharding.names.contains(NameOf(portion->source));
        const HostArray whole =
            reference::Interpret({portion->source}, sharded ? arrays : everywhere).values[0];
        seen[rank][NameOf(node)] = ShardOf(whole, portion->split, rank);
      }
      HostArray array = reference::Interpret({part}, seen[rank]).values[0];
      parts.push_back(array.bytes);
      if (cut.kind == Cut::Kind::kKept) seen[rank][NameOf(cut.stand_in)] = std::move(array);
    }
    if (cut.kind == Cut::Kind::kKept) continue;
    const HostArray joined =
        Joining(cut).Join(std::vector<absl::string_view>(parts.begin(), parts.end()));
    everywhere[NameOf(cut.stand_in)] = joined;
    for (reference::Arrays& own : seen) own[NameOf(cut.stand_in)] = joined;
  }
  return reference::Interpret(graph.results, everywhere).values;
}

testing::AssertionResult RanksAgree(absl::Span<const Value> results, const Sharding& sharding,
                                    const reference::Arrays& arrays, Tolerance tolerance) {
  const std::vector<HostArray> expected = reference::Interpret(results, arrays).values;
  CutGraph graph = CutAtTotals(results, sharding);
  if (sharding.ranks % 2 == 0) graph = WithEarlyWork(graph, kMaxElements).value_or(graph);
  const std::vector<HostArray> found = Simulate(graph, sharding, arrays);
  for (size_t k = 0; k < found.size(); ++k) {
    auto near = ArraysNear(found[k], expected[k], tolerance);
    if (!near) return near << ", in result " << k << " on " << sharding.ranks << " ranks";
  }
  return testing::AssertionSuccess();
}

}  // namespace gradport::shards
