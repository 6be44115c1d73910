#include "core/plan/sinks.h"

#include <set>

#include "core/graph/builder.h"
#include "core/plan/blocks.h"
#include "core/plan/elements.h"
#include "core/plan/indexing.h"
#include "core/plan/nest.h"
#include "core/plan/recurrence.h"
#include "core/plan/scan.h"

namespace gradport {
namespace {

using Mode = Assign::Mode;

std::vector<int> WritesOf(const BlockKernel& block) { return {block.buffer}; }

std::vector<int> WritesOf(const ScanKernel& scan) {
  std::vector<int> buffers;
  buffers.reserve(scan.stores.size());
  for (const Assign& store : scan.stores) buffers.push_back(store.destination->number);
  return buffers;
}

class SinkLowering {
 public:
  SinkLowering(PlanBuilder& builder, int buffer)
      : builder_(builder),
        exprs_(builder.exprs()),
        buffer_(buffer),
        root_(builder.plan().buffers[buffer].node) {}

  Sink Run(int operand) {
    const Traits& traits = builder_.traits(root_);
    if (builder_.IsPartials(buffer_)) {
      if (traits.product == root_) return OwnKernels(ProductKernels(builder_, root_, buffer_));
      if (root_->kind == Kind::kScatterAdd) return Scatter(Mode::kScatter);
      return traits.transposed_axis < 0 ? Accumulate() : SumInParts();
    }
    if (!builder_.IsHome(buffer_) || !traits.own_kernel) return Store();
    if (traits.product) return OwnKernels(ProductKernels(builder_, root_, buffer_));
    if (root_->kind == Kind::kScatterAdd) return AddAtomically();
    if (root_->kind == Kind::kJoin) return StoreOperand(operand);
    if (root_->kind == Kind::kScan) return OwnKernels(ScanKernels(builder_, root_, buffer_));
    if (root_->kind == Kind::kLoop) return RunRecurrences();
    return InPlace();
  }

 private:
  // A stage that loops over a node, its position there, and what lowers its elements.
  struct Loops {
    Stage stage;
    Indices at;
    int64_t rows = 0;
    ElementLowering elements;
  };

  int RowAxis(Value node) const { return builder_.analysis().axes.RowAxis(node); }

  ElementLowering ElementsFor(int64_t rows) {
    return {builder_, rows, builder_.traits(root_).segment};
  }

  // With a negative `row_axis`, the stage runs once.
  Loops LoopOver(Value node, int row_axis, bool may_share = true) {
    const bool per_row = row_axis >= 0;
    const int64_t rows = per_row ? node.shape()[row_axis] : 0;
    Loops loops{{.per_row = per_row, .buffer = buffer_}, {}, rows, ElementsFor(rows)};
    loops.at =
        loops.elements.AddLoops(node, OtherAxes(node.rank(), {row_axis}), may_share, loops.stage);
    if (per_row) loops.at.insert(loops.at.begin() + row_axis, exprs_.Axis(kRowLoop));
    loops.stage.indices = loops.at;
    return loops;
  }

  Loops LoopOver(Value node) {
    return LoopOver(node, builder_.traits(node).small ? -1 : RowAxis(node));
  }

  Loops LoopOverElements() {
    const int64_t rows = root_.elements();
    const Indices at = exprs_.Unflatten(exprs_.Axis(kRowLoop), root_.shape());
    return {{.per_row = true, .indices = at, .buffer = buffer_}, at, rows, ElementsFor(rows)};
  }

  Sink Store() {
    const bool flat = IsFinishedFlat(root_, builder_.traits(root_), builder_.plan().device);
    auto [stage, at, rows, elements] = flat ? LoopOverElements() : LoopOver(root_);
    if (!builder_.IsHome(buffer_)) {
      stage.value = elements.Load(root_, at);
    } else if (!IsReduction(root_)) {
      stage.value = elements.Compute(root_, at, stage);
    } else if (Expr held = elements.TryHold(root_, at, stage.per_row, stage.shared)) {
      stage.value = held;
    } else {
      elements.FinishReduction(root_, at, stage);
    }
    return Staged(stage, rows);
  }

  Sink StoreOperand(int number) {
    const Value operand = root_->operands[number];
    auto [stage, at, rows, elements] = LoopOver(operand);
    stage.value = elements.Lower(operand, at, stage);
    // As an argument, the offset lets pieces of one form share their kernel's code.
    const auto& [axis, starts] = root_->as<JoinInfo>();
    const bool alone = root_->fixed && stage.per_row;
    stage.indices[axis] =
        exprs_.Add(at[axis], alone ? exprs_.NewArgument(starts[number])
                                   : exprs_.Size(starts[number], ExprPool::kLongestLiteralStride));
    Sink sink = Staged(stage, rows);
    sink.alone = alone;
    return sink;
  }

  Sink Accumulate() {
    const Value terms = root_->operands[0];
    const int64_t rows = terms.shape()[RowAxis(terms)];
    Loops loops = LoopOver(root_, -1);
    Stage& stage = loops.stage;
    stage.per_row = true;
    stage.indices.insert(stage.indices.begin(), exprs_.Of(Builtin::kGroup));
    ElementsFor(rows).AddReducedLoops(root_, loops.at, exprs_.Axis(kRowLoop), stage);
    return Staged(stage, rows);
  }

  // See Traits::transposed_axis.
  Sink SumInParts() {
    const Value terms = root_->operands[0];
    const Traits& traits = builder_.traits(root_);
    const int64_t count = terms.shape()[RowAxis(terms)], length = CeilDiv(count, traits.chunks);
    const Expr part = traits.chunks > 1 ? exprs_.Axis(kPartLoop) : exprs_.Integer(0);
    const Expr begin = exprs_.Multiply(part, exprs_.Argument(length));
    const Expr end = exprs_.Min(exprs_.Add(begin, exprs_.Argument(length)), exprs_.Argument(count));

    auto [store, at, rows, elements] = LoopOver(root_, traits.transposed_axis, false);
    Stage sum{.per_row = true,
              .shared = {{exprs_.Axis(kFirstSharedLoop), length, begin, end}},
              .own = store.own};
    for (const Range& range : store.own) {
      sum.indices.push_back(range.variable);
      sum.shape.push_back(range.extent);
    }
    elements.AddReducedLoops(root_, at, sum.shared[0].variable, sum);
    store.value = exprs_.Read(builder_.Intern(sum), sum.value->dtype, sum.indices, kRowBit);
    store.indices.insert(store.indices.begin(), part);
    Sink sink = Staged(store, rows);
    sink.parts = traits.chunks;
    return sink;
  }

  Sink Scatter(Mode mode) {
    const Value updates = root_->operands[0];
    auto [stage, at, rows, elements] = LoopOver(updates, RowAxis(updates));
    stage.mode = mode;
    stage.value = elements.Lower(updates, at, stage);
    stage.indices = IndexedPosition(exprs_, root_, at, elements.In(stage));
    if (mode == Mode::kScatter)
      stage.indices.insert(stage.indices.begin(), exprs_.Of(Builtin::kGroup));
    return Staged(stage, rows);
  }

  Sink AddAtomically() {
    Loops zeros = LoopOver(root_);
    zeros.stage.value = exprs_.Number({}, root_.dtype());
    Sink sink = Scatter(Mode::kAtomicAdd);
    sink.first.push_back({Nest(builder_, {builder_.Intern(zeros.stage)}, zeros.rows),
                          {},
                          {buffer_},
                          "zeros for atomic additions"});
    return sink;
  }

  // One kernel fills the buffers of a group of loops. It belongs to the first.
  Sink RunRecurrences() {
    const RecurrenceGroup& group = *builder_.analysis().recurrence_groups.at(root_);
    if (root_ == group.stored.front())
      return OwnKernels(std::vector{LowerRecurrences(builder_, group)});
    return {.buffer = buffer_, .awaits = {builder_.HomeOf(group.stored.front())}};
  }

  // Copies the operand that a factorisation or solve then overwrites.
  Sink InPlace() {
    auto [stage, at, rows, elements] = LoopOver(root_);
    stage.value = elements.Lower(root_->operands.back(), at, stage);
    if (root_->kind == Kind::kTriangularSolve)
      return Then(Staged(stage, rows), SolveKernels(builder_, root_, buffer_));
    const Expr lower = exprs_.Map("less_equal", DType::kBool, {at.back(), at[at.size() - 2]});
    stage.value = exprs_.OrZero(lower, stage.value);
    return Then(Staged(stage, rows), CholeskyKernels(builder_, root_, buffer_));
  }

  Sink Staged(const Stage& last, int64_t rows) {
    std::set<int> stages, buffers;
    for (std::vector<int> pending = {builder_.Intern(last)}; !pending.empty();) {
      const int number = pending.back();
      pending.pop_back();
      if (!stages.insert(number).second) continue;
      buffers.insert(builder_.LoadsOf(number).begin(), builder_.LoadsOf(number).end());
      pending.insert(pending.end(), builder_.ReadsOf(number).begin(),
                     builder_.ReadsOf(number).end());
    }
    const std::vector<int> reads(buffers.begin(), buffers.end());
    return {.buffer = buffer_,
            .rows = rows,
            .stages = {stages.begin(), stages.end()},
            .stage_reads = reads,
            .awaits = reads};
  }

  template <typename Work>
  Sink OwnKernels(const std::vector<Work>& kernels) {
    return Then({.buffer = buffer_, .rows = root_.elements()}, kernels);
  }

  template <typename Work>
  Sink Then(Sink sink, const std::vector<Work>& kernels) {
    std::set<int> awaits(sink.awaits.begin(), sink.awaits.end());
    for (const Work& work : kernels) {
      std::set<int> reads;
      for (Expr expr : Subexpressions(RootsOf(work))) {
        if (expr->kind == ExprKind::kLoad) reads.insert(expr->number);
      }
      awaits.insert(reads.begin(), reads.end());
      sink.then.push_back({work, {reads.begin(), reads.end()}, WritesOf(work), Describe(work)});
    }
    awaits.erase(buffer_);
    sink.awaits.assign(awaits.begin(), awaits.end());
    return sink;
  }

  PlanBuilder& builder_;
  ExprPool& exprs_;
  const int buffer_;
  const Value root_;
};

}  // namespace

int CountSinks(const PlanBuilder& builder, int buffer) {
  const Value node = builder.plan().buffers[buffer].node;
  return node->kind == Kind::kJoin && builder.IsHome(buffer) ? std::ssize(node->operands) : 1;
}

Sink LowerSink(PlanBuilder& builder, int buffer, int operand) {
  return SinkLowering(builder, buffer).Run(operand);
}

}  // namespace gradport
