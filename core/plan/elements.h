// Lowers one element of a node to an expression.
#pragma once

#include <cstdint>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/graph/graph.h"
#include "core/plan/plan_builder.h"

namespace gradport {

// Whatever an element needs is computed in place, or held by a stage of the same kernel. Only what
// is needed across rows, is too large to hold, or has been written already is loaded from a buffer.
// One object serves one sink, and keeps its budgets.
class ElementLowering {
 public:
  // For a kernel that has no stages.
  static constexpr int64_t kNoStages = -1;

  // What is cut off for later segments is still computed in place within its own `segment`, or
  // each such array would wait for the one before it, in a kernel of its own.
  ElementLowering(PlanBuilder& builder, int64_t rows, int segment = -1)
      : builder_(builder), exprs_(builder.exprs()), rows_(rows), segment_(segment) {}

  // Element `at` of `node`, inside the loops of `stage`.
  Expr Lower(Value node, const Indices& at, const Stage& stage = {});
  // The same, but never by loading `node` itself, which is not a reduction.
  Expr Compute(Value node, const Indices& at, const Stage& stage = {});
  Expr Load(Value node, const Indices& at, absl::string_view why = "");
  // From now on, that element is `value`.
  void Assume(Value node, const Indices& at, Expr value);

  // Reads element `at` from a stage that computes `node`: whole, or if `per_row` for this row and
  // for this step of the shared loops `around`. Null when that would hold too much, or compute each
  // element many times.
  Expr TryHold(Value node, const Indices& at, bool per_row, const Ranges& around = {});

  // Gives `stage` a loop for each of `axes` of `node` that is longer than 1, and returns the
  // position on them. Only if `may_share` do axes that are shared loops become such.
  Indices AddLoops(Value node, const Axes& axes, bool may_share, Stage& stage);

  // Gives a stage that has its kept loops the further loops, and the value, of element `at` of a
  // reduction. If `row` is not null, that is the position on the row axis of the operand.
  void AddReducedLoops(Value node, const Indices& at, Expr row, Stage& stage);
  // Likewise, from the partial results if the node is chunked.
  void FinishReduction(Value node, const Indices& at, Stage& stage);

  // Lower inside `stage`, as the functions of indexing.h take it. Keeps the reference.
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
  // Elements that stages may still hold, by [per_row][reduction]. Reductions have budgets of their
  // own, so that optional stages never push one out.
  const int64_t once_ = rows_ == 0 ? kMaxHeldWithoutRows / 2 : kMaxSmall + kRoomForTotals;
  int64_t room_[2][2] = {{once_, once_}, {kSinkRowRoom, kSinkRowRoom}};
  absl::flat_hash_map<std::tuple<Value, Indices, bool, size_t, Ranges>, Expr> lowered_;
  absl::flat_hash_map<std::tuple<Value, Indices, bool, Ranges>, int> held_;
};

}  // namespace gradport
