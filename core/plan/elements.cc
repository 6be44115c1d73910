#include "core/plan/elements.h"

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/decode.h"
#include "core/plan/indexing.h"

namespace gradport {
namespace {

// Lets the long loops of a sum skip what lies outside `band`, where that depends on the row.
void NarrowLoops(const Band& band, const Indices& at, Stage& stage) {
  for (const auto& [axis, limit, offset] : band) {
    if (at[axis]->kind != ExprKind::kAxis || at[limit]->kind != ExprKind::kAxis) continue;
    const int low = at[axis]->number, high = at[limit]->number;
    const int loop = std::max(low, high);
    if (std::min(low, high) != kRowLoop || (BitOf(loop) & kOwnBits & stage.reduced) == 0) continue;
    Range& range = stage.own[loop - kFirstOwnLoop];
    if (range.extent < kLongBandedLoop) continue;
    if (high == kRowLoop) range.highest = offset;
    if (low == kRowLoop) range.lowest = -offset;
  }
}

// The loops of `at`'s coordinates that vary with nothing outside `outer`.
AxisSet AlignedLoops(const Indices& at, AxisSet outer) {
  AxisSet aligned = 0;
  for (Expr index : at) aligned |= (index->axes & ~outer) == 0 ? index->axes : 0;
  return aligned;
}

}  // namespace

Expr ElementLowering::Lower(Value node, const Indices& at, const Stage& stage) {
  const std::tuple key{node, at, stage.per_row, stage.own.size(), stage.shared};
  if (auto known = lowered_.find(key); known != lowered_.end()) return known->second;
  ++depth_;
  const Expr result = Choose(node, at, stage);
  --depth_;
  return lowered_[key] = result;
}

void ElementLowering::Assume(Value node, const Indices& at, Expr value) {
  lowered_[{node, at, false, 0, {}}] = value;
}

Expr ElementLowering::Load(Value node, const Indices& at, absl::string_view why) {
  return LoadElement(builder_.plan(), builder_.HomeOf(node, why), at);
}

// Decides between computing a node in place, holding it in a stage, and storing it.
Expr ElementLowering::Choose(Value node, const Indices& at, const Stage& stage) {
  if (IsRearrangement(node) || (node->operands.empty() && !IsStored(node)))
    return Compute(node, at, stage);
  const Traits& own = traits(node);
  const AxisSet used = AxesOf(at);
  const bool per_row = (used & kRowBit) != 0;
  const bool invariant = stage.per_row && !per_row;
  if (builder_.IsAvailable(node)) {
    const Expr held = invariant ? TryHold(node, at, false) : nullptr;
    return held != nullptr ? held : Load(node, at);
  }
  if (own.own_kernel) return Load(node, at);
  if (!own.cut.empty() && (own.cut != kTooLong || own.segment != segment_))
    return Load(node, at, own.cut);
  if (depth_ > kMaxDepth || lowered_.size() > kMaxLowered) return Load(node, at, kTooLong);
  if (IsReduction(node)) return ChooseForReduction(node, at, stage);
  if (rows_ == kNoStages && ((own.small && own.cost >= kCostly) || AddsUpSums(node)))
    return Load(node, at);

  const AxisSet inner = (stage.own_bits() | stage.OuterBits(stage.shared.size())) & ~kRowBit;
  const bool repeated = own.cost >= kCostly && (inner & ~used) != 0;
  const bool reused = own.reused && (inner & used) != 0;
  if (invariant || repeated || reused || own.pinned || IsWorthHoisting(node, used, stage)) {
    const bool whole = !per_row || (own.pinned && own.small);
    if (Expr held = TryHold(node, at, !whole, stage.shared)) return held;
  }
  if (own.pinned) return Load(node, at, kManyCopies);
  if (IsWastefulInPlace(node, used, stage)) return Load(node, at, "many rows or steps need it");
  return Compute(node, at, stage);
}

// True when to compute a node in place would have several arrays of its size stored.
bool ElementLowering::AddsUpSums(Value node) const {
  return IsMap(node, "add") && !traits(node).small && absl::c_all_of(node->operands, [&](Value x) {
           return !builder_.IsAvailable(x) && !traits(x).loaded() && !traits(x).product &&
                  (IsSum(x) || AddsUpSums(x));
         });
}

// True for a few values that every step of the innermost shared loop would compute alike.
bool ElementLowering::IsWorthHoisting(Value node, AxisSet used, const Stage& stage) const {
  if (stage.shared.empty() || node->weak || traits(node).cost < 2) return false;
  return (used & stage.shared.back().bit()) == 0 && (used & kOwnBits) != 0 &&
         IterationsOf(stage.own, used) <= kNestedElements;
}

// True when each step of an outer loop would compute the same costly elements in an inner one.
bool ElementLowering::IsWastefulInPlace(Value node, AxisSet used, const Stage& stage) const {
  const AxisSet skipped = stage.OuterBits(stage.shared.size()) & ~used;
  const bool gathers_again = node->kind == Kind::kGather && (skipped & kRowBit) != 0;
  const int cost = traits(node).cost + (gathers_again ? kCostly : 0);
  if (skipped == 0 || cost < kCostly || used < (skipped & -skipped)) return false;
  const auto iterations = [&](AxisSet axes) {
    return static_cast<double>((axes & kRowBit) != 0 ? rows_ : 1) *
           static_cast<double>(IterationsOf(stage.shared, axes) * IterationsOf(stage.own, axes));
  };
  return static_cast<double>(node.elements()) <= 2 * iterations(used) &&
         iterations(used | skipped) * cost >= kWorthAKernel;
}

Expr ElementLowering::ChooseForReduction(Value node, const Indices& at, const Stage& stage) {
  if (IsFinishedFlat(node, traits(node), builder_.plan().device)) return Load(node, at);
  const bool per_row = stage.per_row && (AxesOf(at) & kRowBit) != 0;
  if (Expr held = per_row ? TryHold(node, at, true, stage.shared) : nullptr) return held;
  if (Expr held = TryHold(node, at, false)) return held;
  const bool wide = per_row && node.elements() / kMaxRowArray > rows_;
  if (wide && !traits(node).chunked() &&
      node->operands[0].elements() / node.elements() <= kMaxWrittenOut) {
    return WriteOut(node, at, stage);
  }
  return Load(node, at, wide ? "a row of it is too long to hold" : "");
}

Expr ElementLowering::TryHold(Value node, const Indices& at, bool per_row, const Ranges& around) {
  if (rows_ == kNoStages) return nullptr;
  Stage stage{.per_row = per_row, .searched = !traits(node).searched.empty()};
  // It runs inside as many of the outermost loops as it varies with.
  const auto varies_with_all = [&](size_t count) {
    return (AlignedLoops(at, stage.OuterBits(count)) | kRowBit) == stage.OuterBits(count);
  };
  if (per_row) stage.shared = around;
  while (!stage.shared.empty() && !varies_with_all(stage.shared.size())) stage.shared.pop_back();
  stage.inherited = static_cast<int>(stage.shared.size());
  const AxisSet outer = stage.OuterBits(stage.inherited);

  Axes held_axes;
  Indices own = at, read;
  int64_t row_elements = 1;
  for (int axis = 0; axis < node.rank(); ++axis) {
    if (node.shape()[axis] == 1) {
      own[axis] = exprs_.Integer(0);
    } else if (AlignedLoops({at[axis]}, outer) == 0) {
      held_axes.push_back(axis);
      read.push_back(at[axis]);
    } else if ((at[axis]->axes & kRowBit) != 0) {
      row_elements *= node.shape()[axis];
    }
  }
  stage.shape = SizesAt(node.shape(), held_axes);
  stage.indices = AddLoops(node, held_axes, true, stage);
  for (size_t k = 0; k < held_axes.size(); ++k) own[held_axes[k]] = stage.indices[k];

  const std::tuple key{node, own, per_row, stage.shared};
  auto known = held_.find(key);
  if (known == held_.end() || builder_.stage(known->second).inherited != stage.inherited) {
    const int64_t elements = Elements(stage.shape);
    const bool repeated = IsReduction(node) && 2 * row_elements < rows_;
    if (per_row ? elements > kMaxRowArray || repeated : !traits(node).small) return nullptr;
    int64_t& room = room_[per_row][IsReduction(node)];
    // The last of the room is for totals: to store one would take a kernel and spare nothing.
    if (room - elements < (per_row || elements <= kMaxSmallTotals ? 0 : kRoomForTotals))
      return nullptr;
    room -= elements;
    if (builder_.IsAvailable(node)) {
      stage.value = Load(node, own);
    } else if (IsReduction(node)) {
      FinishReduction(node, own, stage);
    } else {
      stage.value = Compute(node, own, stage);
    }
    known = held_.insert_or_assign(key, builder_.Intern(stage)).first;
  }
  const DType dtype = builder_.stage(known->second).value->dtype;
  return exprs_.Cast(exprs_.Read(known->second, dtype, read, outer), node.dtype());
}

Indices ElementLowering::AddLoops(Value node, const Axes& axes, bool may_share, Stage& stage) {
  const auto rank = [&](int k) {
    return may_share && stage.per_row ? builder_.analysis().RankOf(node, axes[k]) : -1;
  };
  Axes order = AllAxes(static_cast<int>(axes.size()));
  std::ranges::stable_sort(order, std::greater(), rank);
  Indices at(axes.size(), exprs_.Integer(0));
  for (int k : order) {
    const int64_t extent = node.shape()[axes[k]];
    if (extent == 1) continue;
    const bool shared = rank(k) >= 0 && kFirstSharedLoop + stage.shared.size() < kFirstOwnLoop;
    Ranges& loops = shared ? stage.shared : stage.own;
    at[k] =
        exprs_.Axis((shared ? kFirstSharedLoop : kFirstOwnLoop) + static_cast<int>(loops.size()));
    loops.push_back({at[k], extent});
  }
  return at;
}

void ElementLowering::AddReducedLoops(Value node, const Indices& at, Expr row, Stage& stage) {
  const Value operand = node->operands[0];
  const auto& [op, reduced] = node->as<Reduction>();
  Axes looped = reduced;
  const auto* row_axis = absl::c_find(reduced, builder_.analysis().axes.RowAxis(operand));
  if (row != nullptr) looped.erase(looped.begin() + (row_axis - reduced.begin()));
  // A total that outlives a shared loop needs a variable, or a row of partial results.
  Indices summed = AddLoops(operand, looped, stage.holds() || row != nullptr, stage);
  if (row != nullptr) summed.insert(summed.begin() + (row_axis - reduced.begin()), row);
  const Indices position = Interleave(at, summed, reduced);
  stage.mode = Assign::Mode::kReduce;
  stage.op = op;
  stage.reduced = AxesOf(summed);
  if (op == ReduceOp::kSum) NarrowLoops(traits(operand).band, position, stage);
  stage.value = exprs_.Cast(Lower(operand, position, stage), TotalType(node, traits(node)));
}

void ElementLowering::FinishReduction(Value node, const Indices& at, Stage& stage) {
  if (!traits(node).chunked()) return AddReducedLoops(node, at, nullptr, stage);
  const int partials = builder_.PartialsOf(node);
  const Expr chunk = exprs_.Axis(kFirstOwnLoop + static_cast<int>(stage.own.size()));
  stage.own.push_back({.variable = chunk, .extent = traits(node).chunks, .chunks_of = partials});
  stage.mode = Assign::Mode::kReduce;
  stage.op = node->kind == Kind::kReduce ? node->as<Reduction>().op : ReduceOp::kSum;
  stage.reduced = chunk->axes;
  Indices position = at;
  position.insert(position.begin(), chunk);
  stage.value = exprs_.Load(partials, TotalType(node, traits(node)), position);
}

// A short reduction as one expression, which needs no room at all.
Expr ElementLowering::WriteOut(Value node, const Indices& at, const Stage& stage) {
  const Value operand = node->operands[0];
  const auto& [op, reduced] = node->as<Reduction>();
  const Shape sizes = SizesAt(operand.shape(), reduced);
  Expr total = nullptr;
  for (int64_t term = 0; term < Elements(sizes); ++term) {
    const Indices summed = exprs_.Unflatten(exprs_.Integer(term), sizes);
    const Expr next = Lower(operand, Interleave(at, summed, reduced), stage);
    total = total == nullptr ? next : exprs_.Combine(op, total, next);
  }
  return total;
}

Expr ElementLowering::Gathered(Value node, const Indices& at, const Stage& stage) {
  Value table = node->operands[0];
  Indices position = IndexedPosition(exprs_, node, at, In(stage));
  for (; IsRearrangement(table); table = table->operands[0])
    position = OperandIndices(exprs_, table, position);
  // Computing an element wherever it is wanted would repeat work, and scatter the reads.
  const Traits& own = traits(table);
  if (kDenseGather * node.elements() >= table.elements() && !own.small &&
      !table->operands.empty()) {
    return Load(table, position, "it is indexed by an array");
  }
  const bool costly = own.cost >= kCostly && own.cut.empty() && !own.own_kernel;
  const Expr held = costly ? TryHold(table, position, false) : nullptr;
  return held != nullptr ? held : Lower(table, position, stage);
}

Expr ElementLowering::Mapped(Value node, const Indices& at, const Stage& stage) {
  Indices operands;
  for (Value operand : node->operands) operands.push_back(Lower(operand, at, stage));
  const Expr value = exprs_.Map(node->as<const ScalarOp*>(), node.dtype(), operands);
  if (!IsMap(node, "multiply") && !IsMap(node, "divide")) return value;
  // A structural zero annihilates inf and NaN.
  return exprs_.OrZero(IsInBand(exprs_, traits(node).band, at), value);
}

Expr ElementLowering::Compute(Value node, const Indices& at, const Stage& stage) {
  switch (node->kind) {
    case Kind::kConstant:
    case Kind::kIota:
    case Kind::kView:
    case Kind::kReshape:
    case Kind::kCheck:
      return FreeElement(exprs_, node, at, In(stage));
    case Kind::kEmbed: {
      const auto [indices, inside] = EmbeddedIndices(exprs_, node, at);
      return exprs_.OrZero(inside, Lower(node->operands[0], indices, stage));
    }
    case Kind::kGather:
      return Gathered(node, at, stage);
    case Kind::kMap:
      return Mapped(node, at, stage);
    case Kind::kInput:
    case Kind::kLiteral:
    case Kind::kReduce:
    case Kind::kScatterAdd:
    case Kind::kJoin:
    case Kind::kScan:
    case Kind::kCholesky:
    case Kind::kTriangularSolve:
    case Kind::kLoop:
      break;
  }
  return Load(node, at);
}

}  // namespace gradport
