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

inline constexpr absl::string_view kTooLong = "the graph is too long for one kernel";
inline constexpr absl::string_view kSearched = "it is searched for its extreme";
inline constexpr absl::string_view kManyCopies = "it is needed in many places";

struct Traits {
  // Cheap enough for every work-group to compute whole, and not sized by the data's rows.
  bool small = false;
  // When not 0, a reduction or scatter that gives up to this many partial results.
  int64_t chunks = 0;
  // When not negative, a sum across rows whose kernel takes this axis of the result as its rows
  // instead, and the data's rows as an inner loop in `chunks` parts.
  int transposed_axis = -1;
  // Never computed inside another node's kernel.
  bool own_kernel = false;
  // The large product that is this node, or that this node is the elementwise end of.
  Value product;
  Band band;
  // When not empty, why it is stored whole instead of computed where it is needed.
  absl::string_view cut;
  // Held, or else stored: to compute it wherever it is needed would multiply the code.
  bool pinned = false;
  // Which piece of a long graph it belongs to.
  int segment = 0;
  // Costly, and used more than once.
  bool reused = false;
  // Of one element, given the reductions and reused nodes below it.
  int cost = 0;
  // Has the same bits in whichever kernel computes it.
  bool exact = false;
  // For a maximum or minimum, the inexact arrays that are searched for it.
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
  // The loops of `axes` that stages share, each with a rank. The higher goes outside.
  absl::flat_hash_map<int, int> shared_loops;
  RecurrenceGroups recurrence_groups;

  // The rank of an axis that is a shared loop, and otherwise -1.
  int RankOf(Value node, int axis) const {
    const auto found = shared_loops.find(axes.LoopOf(node, axis));
    return found == shared_loops.end() ? -1 : found->second;
  }
  bool HasSharedLoop(Value node) const;
};

// The second axis of each array `in_steps` becomes a shared loop.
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
