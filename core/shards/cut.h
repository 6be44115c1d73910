// Cuts a graph into passes, within which each MPI rank needs only its own rows.
//
// A node that is computed row by row from sharded data is *split*: each rank has a shard of it. Any
// other node is the same on all ranks. Where a node needs the rows of all ranks, as a sum does, the
// graph is cut, and an Input stands for the joined value in later passes. All throw GraphError.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/graph/loop.h"
#include "core/shards/partition.h"

namespace gradport::shards {

struct Sharding {
  int ranks = 1;
  std::set<std::string> names;  // Of the data that is split evenly along its first axis.
  // Computes the whole of a node that depends on data alone.
  std::function<HostArray(Value)> evaluate;
};

struct Cut {
  enum class Kind : uint8_t {
    kTotal,  // A reduction or scatter-add over split operands. Each rank gives its part.
    kWhole,  // A split node whose shards are put together.
    kKept,   // A split node whose shards stay on their ranks, so that later passes see its bits.
    kFirst,  // A node that is not split, which the first rank computes beside its part of a pass.
  };

  Kind kind;
  Value value;
  Value stand_in;
  Split split;  // Of `value`, or for a total of its operands.
  // Passes run in ascending order. Those below 0 depend on data alone, so they run only once, and
  // their stand-ins are data.
  int pass = 0;
};

// How the series of a loop, and their steps, are dealt to the ranks.
struct SplitSeries {
  std::vector<int64_t> lengths;
  PartitionPtr series, slots;
};

struct CutGraph {
  std::vector<Value> results;  // None is split.
  std::vector<Cut> cuts;       // By pass.
  absl::flat_hash_map<Value, Split> splits;
  ByLoop<SplitSeries> loops;
};

// Any graph can be cut: what reads across the rows gets its operands whole.
CutGraph CutAtTotals(absl::Span<const Value> results, const Sharding& sharding);

// Moves into the last pass all the work on the results that need not wait for it, such as a prior.
// What is left is often so little that it needs no launch of its own. Nothing if the first rank's
// work would then read an array of more than `most_elements`, which every rank would get.
std::optional<CutGraph> WithEarlyWork(CutGraph graph, int64_t most_elements);

// Refuses a graph in which some rank would need all the rows of an array, and names the line.
void RefuseCrossings(absl::Span<const Value> results, const Sharding& sharding);

// Makes the value of a cut that is not kept from the ranks' parts. It outlives the graph.
class Joining {
 public:
  explicit Joining(const Cut& cut);
  // A total is combined in the order of the ranks, so its bits repeat.
  HostArray Join(absl::Span<const absl::string_view> parts) const;

 private:
  ArrayType type_;
  std::variant<ReduceOp, Split, std::monostate> how_;
};

inline const std::string& NameOf(Value input) { return input->as<InputInfo>().name; }
// The data under `roots`, or else the other Inputs.
std::vector<Value> InputsUnder(absl::Span<const Value> roots, bool fixed);

}  // namespace gradport::shards
