#include "core/plan/lower.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/indexing.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;

// The loops around the expression being lowered.
struct Loops {
  bool per_row = false;
  int count = 0;  // Not counting the rows.

  AxisSet inner() const { return ((AxisSet{1} << count) - 1) << 1; }
};

void AddLoops(const Shape& extents, Stage& stage) {
  for (size_t k = stage.axes.size(); k < extents.size(); ++k) stage.axes.push_back({extents[k]});
}

Loops LoopsOf(const Stage& stage) { return {stage.per_row, static_cast<int>(stage.axes.size())}; }

// Long float32 sums lose digits, so they run in float64.
DType SumType(Value node, bool chunked) {
  constexpr int64_t kLongSum = 256;
  const bool long_sum = chunked || node->operands[0].elements() > kLongSum * node.elements();
  return node.dtype() == DType::kFloat32 && long_sum ? DType::kFloat64 : node.dtype();
}

ReduceOp ReduceOpOf(Value node) {
  return node->kind == Kind::kReduce ? node->as<Reduction>().op : ReduceOp::kSum;
}

}  // namespace

class Lowering::SinkLowering {
 public:
  SinkLowering(Lowering& owner, int buffer)
      : owner_(owner),
        exprs_(owner.plan_.exprs),
        buffer_(buffer),
        root_(owner.plan_.buffers[buffer].node) {}

  Sink Run(bool clear) {
    Stage stage{.buffer = buffer_};
    const auto partials = owner_.partials_.find(root_);
    const bool is_partials = partials != owner_.partials_.end() && partials->second == buffer_;
    if (clear) {
      StartStore(stage);
      stage.body = exprs_.Number({}, root_.dtype());
    } else if (is_partials && root_->kind == Kind::kReduce) {
      Accumulate(stage);
    } else if (is_partials || (NeedsAtomics(root_) && IsHome())) {
      stage.goal = is_partials ? Goal::kScatter : Goal::kAtomicAdd;
      Scatter(stage);
    } else {
      Store(stage);
    }
    return Collect(owner_.Intern(stage));
  }

 private:
  const Traits& traits(Value node) const { return owner_.traits_.at(node); }
  bool NeedsAtomics(Value node) const {
    return node->kind == Kind::kScatterAdd && !traits(node).chunked;
  }
  bool IsReduction(Value node) const { return node->kind == Kind::kReduce || traits(node).chunked; }
  bool IsHome() const { return owner_.homes_.at(root_) == buffer_; }

  // Makes `stage` loop over `shape`, with rows if it has any.
  Indices StartLoops(Stage& stage, const Shape& shape, bool has_rows) {
    const int row_axis = has_rows ? RowAxis(shape) : -1;
    stage.per_row = has_rows;
    rows_ = has_rows ? shape[row_axis] : 0;
    Shape extents;
    Indices at = LoopOver(exprs_, shape, row_axis, extents);
    AddLoops(extents, stage);
    return at;
  }

  void StartStore(Stage& stage) {
    stage.goal = Goal::kStore;
    stage.indices = StartLoops(stage, root_.shape(), !traits(root_).small);
    stage.kept = static_cast<int>(stage.axes.size());
  }

  void Store(Stage& stage) {
    StartStore(stage);
    if (!IsHome() || IsStored(root_)) {
      stage.body = LoadHome(root_, stage.indices, "");
    } else if (!IsReduction(root_)) {
      stage.body = Compute(root_, stage.indices, LoopsOf(stage));
    } else if (Expr held = TryHold(root_, stage.indices, stage.per_row)) {
      stage.body = held;
    } else {
      FinishReduction(root_, stage.indices, stage);
    }
  }

  void Accumulate(Stage& stage) {
    const Value operand = root_->operands[0];
    const Axes& reduced = root_->as<Reduction>().axes;
    const int row_axis = RowAxis(operand.shape());
    rows_ = operand.shape()[row_axis];
    Shape extents;
    const Indices kept = LoopOver(exprs_, root_.shape(), -1, extents);
    stage.goal = Goal::kAccumulate;
    stage.per_row = true;
    stage.op = ReduceOpOf(root_);
    stage.kept = static_cast<int>(extents.size());
    stage.indices = kept;
    const int row_position = static_cast<int>(absl::c_find(reduced, row_axis) - reduced.begin());
    const Indices summed =
        LoopOver(exprs_, SizesAt(operand.shape(), reduced), row_position, extents);
    AddLoops(extents, stage);
    stage.body = exprs_.Cast(Lower(operand, Interleave(kept, summed, reduced), LoopsOf(stage)),
                             SumType(root_, true));
  }

  void Scatter(Stage& stage) {
    const Value updates = root_->operands[0];
    const Indices at = StartLoops(stage, updates.shape(), true);
    stage.body =
        exprs_.Cast(Lower(updates, at, LoopsOf(stage)), owner_.plan_.buffers[buffer_].type.dtype);
    stage.indices = IndexedPosition(root_, root_.shape(), at, LoopsOf(stage));
  }

  static Indices Interleave(const Indices& kept, const Indices& summed, const Axes& reduced) {
    Indices at = kept;
    for (size_t k = 0; k < reduced.size(); ++k) at.insert(at.begin() + reduced[k], summed[k]);
    return at;
  }

  // Adds the loops that give element `at` of a reduction to a stage that has its kept ones.
  void FinishReduction(Value node, const Indices& at, Stage& stage) {
    stage.op = ReduceOpOf(node);
    if (traits(node).chunked) {
      const int partials = owner_.PartialsOf(node);
      stage.axes.push_back({owner_.plan_.target.max_chunks(), partials});
      Indices position = at;
      position.insert(position.begin(), exprs_.Axis(static_cast<int>(stage.axes.size())));
      stage.body = exprs_.Load(partials, SumType(node, true), position);
      return;
    }
    const Value operand = node->operands[0];
    const Axes& reduced = node->as<Reduction>().axes;
    Shape extents = stage.kept_shape();
    const Indices summed = LoopOver(exprs_, SizesAt(operand.shape(), reduced), -1, extents);
    AddLoops(extents, stage);
    stage.body = exprs_.Cast(Lower(operand, Interleave(at, summed, reduced), LoopsOf(stage)),
                             SumType(node, false));
  }

  // Reads element `at` from a stage that computes `node`: for this row if `per_row`, else whole.
  // Null when that would hold too much, or compute each element many times.
  Expr TryHold(Value node, const Indices& at, bool per_row) {
    Indices own, read;
    Shape extents;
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
        extents.push_back(size);
        own.push_back(exprs_.Axis(static_cast<int>(extents.size())));
        read.push_back(at[axis]);
      }
    }
    const bool reduction = IsReduction(node);
    auto known = held_.find({node, own});
    if (known == held_.end()) {
      const bool repeated = reduction && 2 * row_elements < rows_;
      if (per_row ? Elements(extents) > kMaxRowArray || repeated : !traits(node).small)
        return nullptr;
      // Reductions have budgets of their own, so that optional stages never push one out.
      int64_t& room = room_[per_row][reduction];
      if (room < Elements(extents)) return nullptr;
      room -= Elements(extents);

      Stage stage{.per_row = per_row, .kept = static_cast<int>(extents.size())};
      AddLoops(extents, stage);
      if (IsAvailable(node)) {
        stage.body = LoadHome(node, own, "");
      } else if (reduction) {
        FinishReduction(node, own, stage);
      } else {
        stage.body = Compute(node, own, LoopsOf(stage));
      }
      known = held_.emplace(std::pair{node, own}, owner_.Intern(stage)).first;
    }
    const DType dtype = owner_.plan_.stages[known->second].body->dtype;
    return exprs_.Cast(exprs_.Read(known->second, dtype, read), node.dtype());
  }

  bool IsAvailable(Value node) const {
    const auto home = owner_.homes_.find(node);
    return IsStored(node) || (home != owner_.homes_.end() && owner_.IsWritten(home->second));
  }

  Expr LoadHome(Value node, const Indices& at, absl::string_view why) {
    return exprs_.Load(owner_.HomeOf(node, why), node.dtype(), at);
  }

  Expr Lower(Value node, const Indices& at, Loops loops) {
    const auto key = std::tuple{node, at, loops.per_row, loops.count};
    if (auto known = lowered_.find(key); known != lowered_.end()) return known->second;
    ++depth_;
    const Expr result = Choose(node, at, loops);
    --depth_;
    return lowered_[key] = result;
  }

  // Decides between computing a node in place, holding it in a stage, and storing it.
  Expr Choose(Value node, const Indices& at, Loops loops) {
    constexpr int kMaxDepth = 2000;
    constexpr size_t kMaxLowered = 20000;
    if (Underlying(node) != node || (node->operands.empty() && !IsStored(node))) {
      return Compute(node, at, loops);
    }
    const Traits& own = traits(node);
    const bool available = IsAvailable(node);
    if (!available && (own.cut || depth_ > kMaxDepth || lowered_.size() > kMaxLowered)) {
      return LoadHome(node, at, "the graph is too long for one kernel");
    }
    if (NeedsAtomics(node)) return LoadHome(node, at, "");

    const AxisSet used = AxesOf(at);
    const bool per_row = (used & kRowBit) != 0;
    const bool invariant = loops.per_row && !per_row;
    if (available) {
      const Expr held = invariant ? TryHold(node, at, false) : nullptr;
      return held != nullptr ? held : LoadHome(node, at, "");
    }
    if (IsReduction(node)) return ChooseForReduction(node, at, loops);
    const bool repeated = own.cost >= kCostly && (loops.inner() & ~used) != 0;
    const bool shared = own.shared && (used & loops.inner()) != 0;
    const Expr held = invariant || repeated || shared ? TryHold(node, at, per_row) : nullptr;
    return held != nullptr ? held : Compute(node, at, loops);
  }

  Expr ChooseForReduction(Value node, const Indices& at, Loops loops) {
    constexpr int64_t kMaxWrittenOut = 16;
    const bool per_row = (AxesOf(at) & kRowBit) != 0;
    if (Expr held = per_row ? TryHold(node, at, true) : nullptr) return held;
    if (Expr held = TryHold(node, at, false)) return held;
    const bool few_terms = !traits(node).chunked && node.elements() >= rows_ * kMaxRowArray &&
                           node->operands[0].elements() <= node.elements() * kMaxWrittenOut;
    if (per_row && few_terms) return WriteOut(node, at, loops);
    return LoadHome(node, at,
                    node.elements() > kMaxSmall && per_row
                        ? "a row needs too much of it, or other rows' parts"
                        : "");
  }

  // A short reduction as one expression, which needs no room at all.
  Expr WriteOut(Value node, const Indices& at, Loops loops) {
    const Value operand = node->operands[0];
    const auto& [op, reduced] = node->as<Reduction>();
    const Shape sizes = SizesAt(operand.shape(), reduced);
    Expr total = nullptr;
    for (int64_t term = 0; term < Elements(sizes); ++term) {
      Indices summed;
      for (int64_t rest = term; int64_t size : sizes) {
        summed.push_back(exprs_.Integer(rest % size));
        rest /= size;
      }
      const Expr next = Lower(operand, Interleave(at, summed, reduced), loops);
      total = total == nullptr ? next : exprs_.Combine(op, total, next);
    }
    return total;
  }

  // Where a gather reads, or a scatter writes, for position `at` of the gathered values.
  Indices IndexedPosition(Value node, const Shape& target, const Indices& at, Loops loops) {
    const auto rest = at.begin() + node->operands[1].rank();
    Indices position;
    for (Value index : absl::MakeConstSpan(node->operands).subspan(1)) {
      const Expr chosen = Lower(index, Indices(at.begin(), rest), loops);
      position.push_back(exprs_.Clamp(chosen, target[position.size()]));
    }
    position.insert(position.end(), rest, at.end());
    return position;
  }

  Expr Gathered(Value node, const Indices& at, Loops loops) {
    Value table = node->operands[0];
    Indices position = IndexedPosition(node, table.shape(), at, loops);
    for (; Underlying(table) != table; table = table->operands[0]) {
      position = OperandIndices(exprs_, table, position);
    }
    // Computing an element wherever it is wanted would repeat work, and scatter the reads.
    const bool mostly_used = 4 * node.elements() >= table.elements();
    if (mostly_used && !traits(table).small && !table->operands.empty()) {
      return LoadHome(table, position, "it is indexed by an array");
    }
    const bool costly = traits(table).cost >= kCostly && !traits(table).cut;
    const Expr held = costly ? TryHold(table, position, false) : nullptr;
    return held != nullptr ? held : Lower(table, position, loops);
  }

  // One element of a node that is not a reduction, from its operands.
  Expr Compute(Value node, const Indices& at, Loops loops) {
    switch (node->kind) {
      case Kind::kConstant:
        return exprs_.Number(node->as<Constant>(), node.dtype());
      case Kind::kIota:
        return at[0];
      case Kind::kView:
      case Kind::kReshape:
        return Lower(node->operands[0], OperandIndices(exprs_, node, at), loops);
      case Kind::kEmbed: {
        const auto [indices, inside] = EmbeddedIndices(exprs_, node, at);
        const Expr value = Lower(node->operands[0], indices, loops);
        if (inside == nullptr) return value;
        return exprs_.Map("where", node.dtype(), {inside, value, exprs_.Number({}, node.dtype())});
      }
      case Kind::kGather:
        return Gathered(node, at, loops);
      case Kind::kMap: {
        Indices operands;
        for (Value operand : node->operands) operands.push_back(Lower(operand, at, loops));
        return exprs_.Map(node->as<const ScalarOp*>(), node.dtype(), operands);
      }
      default:  // A check, which is somebody else's to evaluate.
        return Lower(node->operands[0], at, loops);
    }
  }

  Sink Collect(int last_stage) {
    Sink sink{.buffer = buffer_, .rows = rows_, .stages = {last_stage}};
    absl::flat_hash_set<int> stages, buffers;
    for (size_t next = 0; next < sink.stages.size(); ++next) {
      for (Expr expr : Subexpressions(RootsOf(owner_.plan_.stages[sink.stages[next]]))) {
        if (expr->kind == ExprKind::kRead && stages.insert(expr->number).second) {
          sink.stages.push_back(expr->number);
        } else if (expr->kind == ExprKind::kLoad && buffers.insert(expr->number).second) {
          sink.reads.push_back(expr->number);
        }
      }
    }
    std::ranges::sort(sink.stages);
    return sink;
  }

  Lowering& owner_;
  ExprPool& exprs_;
  const int buffer_;
  const Value root_;
  int64_t rows_ = 0;
  int depth_ = 0;
  // Elements that stages may still hold, by [per_row][reduction].
  int64_t room_[2][2] = {{kMaxSmall, kMaxSmall}, {4 * kMaxRowArray, 4 * kMaxRowArray}};
  absl::flat_hash_map<std::tuple<Value, Indices, bool, int>, Expr> lowered_;
  absl::flat_hash_map<std::pair<Value, Indices>, int> held_;
};

Lowering::Lowering(Plan& plan, const TraitsMap& traits) : plan_(plan), traits_(traits) {
  for (int number = 0; number < plan.buffers.size(); ++number) {
    homes_.emplace(plan.buffers[number].node, number);
    if (plan.buffers[number].role != Buffer::Role::kResult) MarkWritten(number);
  }
}

Sink Lowering::LowerSink(int buffer) { return SinkLowering(*this, buffer).Run(false); }
Sink Lowering::LowerClear(int buffer) { return SinkLowering(*this, buffer).Run(true); }

int Lowering::HomeOf(Value node, absl::string_view why) {
  const auto [home, added] = homes_.emplace(node, plan_.buffers.size());
  if (added) {
    plan_.buffers.push_back(
        {.node = node, .type = node.type(), .layout = LayoutFor(node.type(), plan_.target.gpu)});
    const std::string note = absl::StrCat("a ", ToString(node.type()), " is stored because ", why);
    if (!why.empty() && !absl::c_linear_search(plan_.notes, note)) plan_.notes.push_back(note);
  }
  return home->second;
}

int Lowering::PartialsOf(Value node) {
  const auto [partials, added] = partials_.emplace(node, plan_.buffers.size());
  if (added) {
    ArrayType type{SumType(node, true), node.shape()};
    type.shape.insert(type.shape.begin(), plan_.target.max_chunks());
    plan_.buffers.push_back({.node = node, .type = type});
  }
  return partials->second;
}

int Lowering::Intern(const Stage& stage) {
  const auto [number, added] = stage_numbers_.emplace(stage, plan_.stages.size());
  if (added) plan_.stages.push_back(stage);
  return number->second;
}

}  // namespace gradport
