// Finds which axes of a graph's nodes a kernel can cover with the same loop, and which axis of each
// node is its rows. These are the loops of kernels, and not a model's loops (see loop.h for those).
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Two axes are the same loop when element i of one is made from element i of the other. In
// `sum(X * b, axis=1)`, the first axis of X and the axis of the result are one loop, and the second
// axis of X and the axis of b are another. Equal lengths alone join nothing.
class LoopAxes {
 public:
  struct Facts {
    int64_t extent = 1;
    bool moved = false;        // Some node slices, shifts, reshapes or indexes along it.
    bool repeated = false;     // Some node has it twice, as x[:, None] - x does.
    bool of_argument = false;  // It is an axis of an input that is not data.
    bool leads = false;        // It is the first axis of the largest array that has it.
  };

  explicit LoopAxes(absl::Span<const Value> roots);

  // Identifies the loop that an axis belongs to. `node` must be one that the roots depend on.
  int LoopOf(Value node, int axis) const { return loops_[first_axis_.at(node) + axis]; }
  const Facts& FactsOf(int loop) const { return facts_[loop]; }

  // The axis that a kernel over `node` takes as its rows. Loops are ranked once for the whole
  // graph, so the forward and reverse passes agree, however either orders its axes.
  int RowAxis(Value node) const;

 private:
  absl::flat_hash_map<Value, int> first_axis_;  // Index into loops_ of each node's first axis.
  std::vector<int> loops_;
  std::vector<Facts> facts_;
};

inline constexpr int kMoved = -1;    // The node walks along the operand's axis in some other way.
inline constexpr int kReduced = -2;  // The node combines the elements along it.

// For each axis of operand number `by`, the axis of `node` that is the same loop. Where there is
// none, the entry is kMoved or kReduced.
Axes ImagesOf(Value node, int by);

// True when entry `k` of the window of a view or an embedding maps a whole axis onto a whole axis,
// with no shift or stride. `windowed` is the shape that the window points into, and `other` is the
// shape that it maps from.
bool IsAligned(const Window& window, int k, const Shape& windowed, const Shape& other);

}  // namespace gradport
