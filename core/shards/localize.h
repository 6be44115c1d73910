// Writes the graph with which one MPI rank computes its part of a cut. All throw GraphError.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/graph/take.h"
#include "core/shards/cut.h"

namespace gradport::shards {

// The arrays that the ranks' graphs read a shard of. Each has the same name on every rank, so that
// ranks with equally many rows have one graph.
class Portions {
 public:
  struct Portion {
    Value source;  // Data, a literal or an iota.
    Split split;
  };

  // The Input for one rank's shard. That of `sharded` data keeps its name, as no rank has the
  // whole.
  Value ShardOf(Value source, const Split& split, int rank, bool sharded);
  // Null for data that the ranks read whole.
  const Portion* Find(Value input) const;

 private:
  std::map<std::string, Portion> portions_;
};

class Localizer {
 public:
  Localizer(const CutGraph& graph, int rank, Portions& portions)
      : graph_(graph), rank_(rank), portions_(portions) {}
  Localizer(const Localizer&) = delete;
  Localizer& operator=(const Localizer&) = delete;

  // The rank's share of a total, or its shard of any other cut. It reads the graph's arguments, the
  // stand-ins of earlier cuts, and data. Of a kept stand-in it reads a shard, by the same name.
  Value PartOf(const Cut& cut);

 private:
  Value Shard(Value node, const Split& split);
  Value ShardOfIndexing(Value node, const Split& split);
  Value ShardOfLoop(Value node, const Split& split);
  LoopResults LocalLoop(Value node, const Split& split);
  Value Take(Value node, const Split& split);
  std::vector<Value> TakeEach(absl::Span<const Value> nodes, const Split& split);
  Value Positions(Graph& graph, const PartitionPtr& partition);

  const CutGraph& graph_;
  const int rank_;
  Portions& portions_;
  absl::flat_hash_map<Value, Value> shards_;
  std::map<const Partition*, Taker> takers_;
  ByLoop<LoopResults> loops_;
};

}  // namespace gradport::shards
