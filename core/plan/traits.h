// What the planner needs to know about each node before it lowers any.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/graph/loop_axes.h"
#include "core/plan/cost_model.h"
#include "core/plan/plan.h"
#include "core/plan/recurrence_groups.h"

namespace gradport {

// The reasons for Traits::cut, in the words that `explain` shows.
inline constexpr absl::string_view kTooLong = "the graph is too long for one kernel";
inline constexpr absl::string_view kSearched = "it is searched for its extreme";
inline constexpr absl::string_view kManyCopies = "it is needed in many places";

struct Traits {
  // True if every work-group can afford to compute all of it, and its size does not follow the
  // number of rows of the data.
  bool small = false;
  // Not 0 for a *chunked* reduction or scatter: one kernel leaves up to this many partial results,
  // and a later one combines them.
  int64_t chunks = 0;
  // Not negative for a sum across rows that gets a *transposed* kernel. That kernel takes this axis
  // of the result as its rows, and runs over the data's rows in an inner loop, cut into `chunks`
  // parts.
  int transposed_axis = -1;
  // Never computed inside another node's kernel.
  bool own_kernel = false;
  // The large product whose kernel computes this node: the node itself, or a product of which it is
  // an elementwise function. Otherwise null.
  Value product;
  Band band;
  // When not empty, the node is *cut*: it is stored whole, and not computed where it is needed. The
  // text says why.
  absl::string_view cut;
  // True if it must be held in a variable or stored, because computing it wherever it is needed
  // would multiply the code.
  bool pinned = false;
  // Which segment of a long graph it belongs to. See CutSegments.
  int segment = 0;
  // Costly, and used more than once.
  bool reused = false;
  // The cost of computing one element, when the reductions and reused nodes below it are known.
  int cost = 0;
  // Has the same bits in whichever kernel computes it.
  bool exact = false;
  // For a maximum or minimum: the arrays that are compared with it to find its position, other than
  // `exact` ones.
  std::vector<Value> searched;

  bool chunked() const { return chunks > 0; }
  // Its users load it, or its partial results.
  bool loaded() const { return own_kernel || chunked() || !cut.empty(); }
};

using TraitsMap = absl::flat_hash_map<Value, Traits>;

struct Analysis {
  std::vector<Value> order;  // Every node, operands first.
  LoopAxes axes;
  TraitsMap traits;
  // The loops of `axes` that are shared loops, each with a rank. One of higher rank goes outside.
  absl::flat_hash_map<int, int> shared_loops;
  RecurrenceGroups recurrence_groups;

  // The rank of an axis that is a shared loop, and otherwise -1.
  int RankOf(Value node, int axis) const {
    const auto found = shared_loops.find(axes.LoopOf(node, axis));
    return found == shared_loops.end() ? -1 : found->second;
  }
  bool HasSharedLoop(Value node) const;
};

// Finds the traits of every node that `results` need. The second axis of each array in `in_steps`
// becomes a shared loop.
Analysis Analyze(absl::Span<const Value> results, const DeviceFacts& device,
                 const absl::flat_hash_set<Value>& in_steps);

// True when each chunk can keep its own copy of a scatter's destination.
bool ScattersInChunks(Value scatter, const DeviceFacts& device);

// The node under any views and reshapes.
Value Underlying(Value value);

// The maximum or minimum that `value` rearranges or gathers from. Null if there is none.
Value ExtremeUnder(Value value);
inline bool IsRearrangement(Value value) {
  return value->kind == Kind::kView || value->kind == Kind::kReshape;
}
inline bool IsExtreme(Value node) {
  return node->kind == Kind::kReduce &&
         (node->as<Reduction>().op == ReduceOp::kMax || node->as<Reduction>().op == ReduceOp::kMin);
}
inline bool IsReduction(Value value) {
  return value->kind == Kind::kReduce || value->kind == Kind::kScatterAdd;
}

}  // namespace gradport
