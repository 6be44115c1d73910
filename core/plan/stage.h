// A stage is the planner's unit of work. nest.h merges the loops of several stages into a kernel.
#pragma once

#include "core/loops/loops.h"

namespace gradport {

// One assignment with all the loops around it. From the outside in, those are the loop over rows,
// then `shared`, then `own`. In both lists, the loops that it reduces come last.
struct Stage {
  bool per_row = false;  // Otherwise it runs once, before the rows.
  Ranges shared;         // Loops in which other stages may run too.
  Ranges own;            // Loops around this stage alone.
  Assign::Mode mode = Assign::Mode::kSet;
  ReduceOp op = ReduceOp::kSum;
  AxisSet reduced = 0;
  Expr value = nullptr;
  Indices indices;

  // The buffer that gets the values. When this is negative, the stage *holds* them in a variable of
  // the kernel instead, which has the stage's number.
  int buffer = -1;
  // The shape of that variable. It is declared inside the first `inherited` shared loops.
  Shape shape;
  int inherited = 0;
  // True for a maximum or minimum that is later compared with the values it came from. Both must be
  // computed in the same loop, or their last bits could differ.
  bool searched = false;

  bool holds() const { return buffer < 0; }
  bool accumulates() const { return (reduced & kRowBit) != 0; }
  // The loops over the rows and over its first `count` shared axes.
  AxisSet OuterBits(size_t count) const {
    return per_row ? BitOf(kFirstSharedLoop + static_cast<int>(count)) - 1 : 0;
  }
  AxisSet own_bits() const { return (BitOf(static_cast<int>(own.size())) - 1) << kFirstOwnLoop; }

  bool operator==(const Stage&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Stage& stage) {
    return H::combine(std::move(h), stage.value, stage.buffer);
  }
};

inline std::vector<Expr> RootsOf(const Stage& stage) {
  std::vector<Expr> roots(stage.indices.begin(), stage.indices.end());
  roots.push_back(stage.value);
  return roots;
}

}  // namespace gradport
