#include "core/plan/elements.h"

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/indexing.h"

namespace gradport {
namespace {

// A position in a reduction's operand, from its kept and its reduced coordinates.
Indices Interleave(const Indices& kept, const Indices& summed, const Axes& reduced) {
  Indices at = kept;
  for (size_t k = 0; k < reduced.size(); ++k) at.insert(at.begin() + reduced[k], summed[k]);
  return at;
}

// Lets the long loops of a sum skip what lies outside `band`, where that depends on the row.
void NarrowLoops(const Band& band, const Indices& at, Stage& stage) {
  constexpr int64_t kLongLoop = 256;
  for (const auto& [axis, limit, offset] : band) {
    if (at[axis]->kind != ExprKind::kAxis || at[limit]->kind != ExprKind::kAxis) continue;
    const int low = at[axis]->number, high = at[limit]->number;
    const int loop = std::max(low, high);
    if (std::min(low, high) != 0 || loop <= stage.kept || stage.axes[loop - 1].extent < kLongLoop)
      continue;
    if (high == 0) stage.axes[loop - 1].highest = offset;
    if (low == 0) stage.axes[loop - 1].lowest = -offset;
  }
}

}  // namespace

Expr ElementLowering::Lower(Value node, const Indices& at, const Stage& stage) {
  const std::tuple key{node, at, stage.per_row, stage.axes.size()};
  if (auto known = lowered_.find(key); known != lowered_.end()) return known->second;
  ++depth_;
  const Expr result = Choose(node, at, stage);
  --depth_;
  return lowered_[key] = result;
}

void ElementLowering::Assume(Value node, const Indices& at, Expr value) {
  lowered_[{node, at, false, 0}] = value;
}

Expr ElementLowering::Load(Value node, const Indices& at, absl::string_view why) {
  return exprs_.Load(builder_.HomeOf(node, why), node.dtype(), at);
}

// Decides between computing a node in place, holding it in a stage, and storing it.
Expr ElementLowering::Choose(Value node, const Indices& at, const Stage& stage) {
  constexpr int kMaxDepth = 2000;
  constexpr size_t kMaxLowered = 20000;
  if (Underlying(node) != node || (node->operands.empty() && !IsStored(node)))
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
  if (rows_ == kNoStages && own.small && own.cost >= kCostly) return Load(node, at);

  const AxisSet inner = ((AxisSet{1} << stage.axes.size()) - 1) << 1;
  const bool repeated = own.cost >= kCostly && (inner & ~used) != 0;
  const bool shared = own.shared && (inner & used) != 0;
  const Expr held = invariant || repeated || shared ? TryHold(node, at, per_row) : nullptr;
  return held != nullptr ? held : Compute(node, at, stage);
}

Expr ElementLowering::ChooseForReduction(Value node, const Indices& at, const Stage& stage) {
  constexpr int64_t kMaxWrittenOut = 16;
  const bool per_row = stage.per_row && (AxesOf(at) & kRowBit) != 0;
  if (Expr held = per_row ? TryHold(node, at, true) : nullptr) return held;
  if (Expr held = TryHold(node, at, false)) return held;
  const bool wide = per_row && node.elements() / kMaxRowArray > rows_;
  if (wide && !traits(node).chunked() &&
      node->operands[0].elements() / node.elements() <= kMaxWrittenOut) {
    return WriteOut(node, at, stage);
  }
  return Load(node, at, wide ? "a row of it is too long to hold" : "");
}

Expr ElementLowering::TryHold(Value node, const Indices& at, bool per_row) {
  if (rows_ == kNoStages) return nullptr;
  Stage stage{.per_row = per_row};
  Indices own, read;
  int64_t row_elements = 1;
  if (per_row) read.push_back(exprs_.TileRow());
  for (int axis = 0; axis < node.rank(); ++axis) {
    const int64_t size = node.shape()[axis];
    if (size == 1) {
      own.push_back(exprs_.Integer(0));
    } else if (per_row && at[axis]->axes == kRowBit) {
      own.push_back(at[axis]);
      row_elements *= size;
    } else {
      stage.axes.push_back({size});
      own.push_back(exprs_.Axis(++stage.kept));
      read.push_back(at[axis]);
    }
  }
  auto known = held_.find({node, own, per_row});
  if (known == held_.end()) {
    const int64_t elements = Elements(stage.kept_shape());
    const bool repeated = IsReduction(node) && 2 * row_elements < rows_;
    if (per_row ? elements > kMaxRowArray || repeated : !traits(node).small) return nullptr;
    int64_t& room = room_[per_row][IsReduction(node)];
    if (room < elements) return nullptr;
    room -= elements;
    if (builder_.IsAvailable(node)) {
      stage.body = Load(node, own);
    } else if (IsReduction(node)) {
      FinishReduction(node, own, stage);
    } else {
      stage.body = Compute(node, own, stage);
    }
    known = held_.emplace(std::tuple{node, own, per_row}, builder_.Intern(stage)).first;
  }
  const DType dtype = builder_.plan().stages[known->second].body->dtype;
  return exprs_.Cast(exprs_.Read(known->second, dtype, read), node.dtype());
}

void ElementLowering::AddReducedLoops(Value node, const Indices& at, int row_axis, Stage& stage) {
  const Value operand = node->operands[0];
  const auto& [op, reduced] = node->as<Reduction>();
  const int row_position = static_cast<int>(absl::c_find(reduced, row_axis) - reduced.begin());
  const Indices summed = AddLoops(exprs_, SizesAt(operand.shape(), reduced), row_position, stage);
  const Indices position = Interleave(at, summed, reduced);
  stage.op = op;
  if (op == ReduceOp::kSum) NarrowLoops(traits(operand).band, position, stage);
  stage.body = exprs_.Cast(Lower(operand, position, stage), TotalType(node, traits(node)));
}

void ElementLowering::FinishReduction(Value node, const Indices& at, Stage& stage) {
  if (!traits(node).chunked()) return AddReducedLoops(node, at, -1, stage);
  const int partials = builder_.PartialsOf(node);
  stage.op = node->kind == Kind::kReduce ? node->as<Reduction>().op : ReduceOp::kSum;
  stage.axes.push_back({traits(node).chunks, partials});
  Indices position = at;
  position.insert(position.begin(), exprs_.Axis(static_cast<int>(stage.axes.size())));
  stage.body = exprs_.Load(partials, TotalType(node, traits(node)), position);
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

Indices ElementLowering::IndexedPosition(Value node, const Shape& target, const Indices& at,
                                         const Stage& stage) {
  const auto* rest = at.begin() + node->operands[1].rank();
  Indices position;
  for (Value index : absl::MakeConstSpan(node->operands).subspan(1)) {
    position.push_back(
        exprs_.Clamp(Lower(index, Indices(at.begin(), rest), stage), target[position.size()]));
  }
  position.insert(position.end(), rest, at.end());
  return position;
}

Expr ElementLowering::Gathered(Value node, const Indices& at, const Stage& stage) {
  Value table = node->operands[0];
  Indices position = IndexedPosition(node, table.shape(), at, stage);
  for (; Underlying(table) != table; table = table->operands[0])
    position = OperandIndices(exprs_, table, position);
  // Computing an element wherever it is wanted would repeat work, and scatter the reads.
  const Traits& own = traits(table);
  if (4 * node.elements() >= table.elements() && !own.small && !table->operands.empty()) {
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
  Expr inside = nullptr;
  for (const auto& [axis, limit, offset] : traits(node).band) {
    inside =
        exprs_.And(inside, exprs_.Less(at[axis], exprs_.Add(at[limit], exprs_.Size(offset + 1))));
  }
  return exprs_.OrZero(inside, value);
}

Expr ElementLowering::Compute(Value node, const Indices& at, const Stage& stage) {
  switch (node->kind) {
    case Kind::kConstant:
      return exprs_.Number(node->as<Constant>(), node.dtype());
    case Kind::kIota:
      return at[0];
    case Kind::kView:
    case Kind::kReshape:
      return Lower(node->operands[0], OperandIndices(exprs_, node, at), stage);
    case Kind::kEmbed: {
      const auto [indices, inside] = EmbeddedIndices(exprs_, node, at);
      return exprs_.OrZero(inside, Lower(node->operands[0], indices, stage));
    }
    case Kind::kGather:
      return Gathered(node, at, stage);
    case Kind::kMap:
      return Mapped(node, at, stage);
    default:  // A check, which is somebody else's to evaluate.
      return Lower(node->operands[0], at, stage);
  }
}

}  // namespace gradport
