// What the planner needs to know about each node before it lowers any.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// Budgets, in elements. With them a kernel fits in 48 KiB of local memory and in registers.
inline constexpr int64_t kMaxSmall = 1024;         // An array that needs no loop over rows.
inline constexpr int64_t kMaxRowArray = 128;       // What one stage holds for each row.
inline constexpr int64_t kMaxAccumulators = 4096;  // What one stage combines across rows.
inline constexpr int64_t kMaxLocalScatter = 1024;  // A scatter's target, in a work-group.

// Operations from this cost up are worth keeping instead of computing again.
inline constexpr int kCostly = 8;

inline constexpr absl::string_view kTooLong = "the graph is too long for one kernel";

struct Traits {
  // Cheap enough for every work-group to compute whole, and not sized by the data's rows.
  bool small = false;
  // When not 0, a reduction or scatter that gives up to this many partial results.
  int64_t chunks = 0;
  // Never computed inside another node's kernel.
  bool own_kernel = false;
  // The large product that is this node, or that this node is the elementwise end of.
  Value product;
  Band band;
  // When not empty, why it is stored whole instead of computed where it is needed.
  absl::string_view cut;
  // Which piece of a long graph it belongs to.
  int segment = 0;
  // Costly, and used more than once.
  bool shared = false;
  // Of one element, given the reductions and shared nodes below it.
  int cost = 0;
  // Has the same bits in whichever kernel computes it.
  bool exact = false;
  // For a maximum or minimum, the inexact arrays that are searched for it.
  std::vector<Value> searched;

  bool chunked() const { return chunks > 0; }
};

using TraitsMap = absl::flat_hash_map<Value, Traits>;

TraitsMap Analyze(absl::Span<const Value> results, const Target& target);

// The axis of `shape` that a kernel takes as its rows. Forward and reverse passes loop over the
// same shapes, so they agree without knowing of each other.
int RowAxis(const Shape& shape);

// True when each chunk can keep its own copy of a scatter's target.
bool ScattersInChunks(Value scatter, const Target& target);

// The node under any views and reshapes.
Value Underlying(Value value);
inline bool IsReduction(Value value) {
  return value->kind == Kind::kReduce || value->kind == Kind::kScatterAdd;
}
inline bool IsStored(Value value) {
  return value->kind == Kind::kInput || value->kind == Kind::kLiteral;
}

}  // namespace gradport
