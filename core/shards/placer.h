// Decides whether the ranks can compute one node from their own shards of its operands.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/shards/cut.h"

namespace gradport::shards {

// A split, and the rows of the data that its positions come from.
struct Placement {
  Split split;
  int64_t table_rows = 0;  // 0 if a position stands for several rows, as a series does.
  std::shared_ptr<const std::vector<int64_t>> rows;  // Null if position k is row k.

  int64_t RowAt(int64_t position) const { return rows ? (*rows)[position] : position; }
  Placement Along(int axis) const { return {{axis, split.partition}, table_rows, rows}; }
};

// Thrown when rows that belong together lie on several ranks. With the table's rows dealt in this
// way instead, they would not.
struct Regroup {
  PartitionPtr rows;
};

// The partition of each table whose rows are not dealt evenly, by its number of rows.
using Regrouped = std::map<int64_t, PartitionPtr>;

class Placer {
 public:
  struct Placed {
    Value node;  // Its indices into a split axis are now places on a rank.
    Placement placement;
    bool total = false;  // The node reduces the split axis, and `placement` is its operands'.
  };

  Placer(const Sharding& sharding, const Regrouped& regrouped)
      : sharding_(sharding), regrouped_(regrouped) {}

  // Null for a node that is not split.
  const Placement* Find(Value node) const;
  void Add(Value node, const Placement& placement);
  void AddData(Value input);

  // `node` has a split operand, and `original` is the node of the uncut graph that it stands for.
  // Nothing if it reads across the ranks.
  std::optional<Placed> Place(Value node, Value original);

  void MoveInto(CutGraph& graph) &&;

 private:
  struct Index;

  std::optional<Placed> PlaceAligned(Value node) const;
  std::optional<Placed> PlaceGather(Value node, Value original);
  std::optional<Placed> KeepScatterSplit(Value node, Value original, const Placement& updates);
  std::optional<Placed> PlaceLoop(Value node, Value original);
  std::optional<SplitSeries> DealSeries(Value node, Value original, int axis);

  // False if an operand after the first `skipped` is split in another way.
  bool Agree(Value node, size_t skipped, const Split& split) const;
  const std::vector<int64_t>& Contents(Value original);
  std::optional<Index> ReadIndex(Value node, Value original, int by, int axis, int64_t size);
  PartitionPtr Intern(Partition partition);
  // Throws Regroup, unless that has been tried. `set_of` has the set of each of `positions`.
  void BringTogether(const Placement& of, const std::vector<int64_t>& positions,
                     const std::vector<int64_t>& set_of) const;

  const Sharding& sharding_;
  const Regrouped& regrouped_;
  absl::flat_hash_map<Value, std::unique_ptr<const Placement>> placements_;
  std::vector<Placement> known_;  // The first placement that had each partition.
  std::vector<PartitionPtr> partitions_;
  ByLoop<std::optional<SplitSeries>> loops_;
  std::map<int, std::vector<int64_t>> contents_;  // By the node's ID.
};

// The same operation on other operands, with no simplification.
Value WithOperands(Value node, absl::Span<const Value> operands);

// True if `index` is each position's own coordinate on `axis`, and can address `size` positions.
bool CountsAlong(Value index, int axis, int64_t size);

}  // namespace gradport::shards
