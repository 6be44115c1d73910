// Lowers one element of a node to a scalar expression, and decides where its operands come from.
#pragma once

#include <cstdint>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/graph/graph.h"
#include "core/plan/plan_builder.h"

namespace gradport {

// Each operand is computed in place, *held* in a variable by another stage of the same kernel, or
// loaded from a buffer that an earlier kernel *stored*. It is loaded only if it is needed across
// rows, is too large to hold, or has been stored already. Use one object for each sink, because it
// counts how much that sink holds.
class ElementLowering {
 public:
  // Pass this as `rows` for a kernel that cannot hold values in stages, such as a block kernel.
  static constexpr int64_t kNoStages = -1;

  // `segment` is the sink's segment of a long graph (see CutSegments). A node that is stored for
  // later segments is still computed in place within its own. Otherwise each such node would wait
  // for the one before it, in a kernel of its own.
  ElementLowering(PlanBuilder& builder, int64_t rows, int segment = -1)
      : builder_(builder), exprs_(builder.exprs()), rows_(rows), segment_(segment) {}

  // Element `at` of `node`, inside the loops of `stage`.
  Expr Lower(Value node, const Indices& at, const Stage& stage = {});
  // Like Lower, but it computes `node` even if that is stored. `node` must not be a reduction.
  Expr Compute(Value node, const Indices& at, const Stage& stage = {});
  // Loads the element, which makes the plan store `node`. `why` becomes a note in `explain`.
  Expr Load(Value node, const Indices& at, absl::string_view why = "");
  // Makes later calls of Lower outside any stage return `value` for this element.
  void Assume(Value node, const Indices& at, Expr value);

  // Adds a stage that holds `node` in a variable, and returns element `at` of that. The stage
  // computes the whole node. With `per_row`, it computes only the part for the current row and the
  // current step of the shared loops `around`. Returns null if the variable would be too large, or
  // if each element would be computed many times.
  Expr TryHold(Value node, const Indices& at, bool per_row, const Ranges& around = {});

  // Gives `stage` a loop for each of `axes` of `node` that is longer than 1, and returns the
  // position on those axes. With `may_share`, an axis that the analysis chose as a shared loop
  // becomes one. Every other axis becomes a loop of the stage's own.
  Indices AddLoops(Value node, const Axes& axes, bool may_share, Stage& stage);

  // Makes `stage` compute element `at` of the reduction `node`, by giving it loops over the reduced
  // axes and a value. It must already have its loops over the other axes. If `row` is not null,
  // that is the position on the operand's row axis, which then gets no new loop.
  void AddReducedLoops(Value node, const Indices& at, Expr row, Stage& stage);
  // Like AddReducedLoops, but for a chunked node the stage combines the partial results.
  void FinishReduction(Value node, const Indices& at, Stage& stage);

  // Lower, bound to `stage`, for the functions of indexing.h. `stage` must outlive the result.
  auto In(const Stage& stage) {
    return [this, &stage](Value node, const Indices& at) { return Lower(node, at, stage); };
  }

 private:
  const Traits& traits(Value node) const { return builder_.traits(node); }
  Expr Choose(Value node, const Indices& at, const Stage& stage);
  Expr ChooseForReduction(Value node, const Indices& at, const Stage& stage);
  bool AddsUpSums(Value node) const;
  bool IsWorthHoisting(Value node, AxisSet used, const Stage& stage) const;
  bool IsWastefulInPlace(Value node, AxisSet used, const Stage& stage) const;
  Expr WriteOut(Value node, const Indices& at, const Stage& stage);
  Expr Gathered(Value node, const Indices& at, const Stage& stage);
  Expr Mapped(Value node, const Indices& at, const Stage& stage);

  PlanBuilder& builder_;
  ExprPool& exprs_;
  const int64_t rows_;
  const int segment_;
  int depth_ = 0;
  // How many more elements the sink's stages may hold, indexed by [per_row][is a reduction].
  // Reductions are counted separately, so that values that could be computed in place never take
  // their room.
  const int64_t once_ = rows_ == 0 ? kMaxHeldWithoutRows / 2 : kMaxSmall + kRoomForTotals;
  int64_t room_[2][2] = {{once_, once_}, {kSinkRowRoom, kSinkRowRoom}};
  absl::flat_hash_map<std::tuple<Value, Indices, bool, size_t, Ranges>, Expr> lowered_;
  absl::flat_hash_map<std::tuple<Value, Indices, bool, Ranges>, int> held_;
};

}  // namespace gradport
