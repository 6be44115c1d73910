#include "core/plan/sinks.h"

#include <set>

#include "core/plan/blocks.h"
#include "core/plan/elements.h"
#include "core/plan/indexing.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;

// The stages and buffers that some expressions need.
struct Needs {
  std::set<int> stages, buffers;

  void Add(const Plan& plan, const std::vector<Expr>& roots) {
    for (Expr expr : Subexpressions(roots)) {
      if (expr->kind == ExprKind::kLoad) buffers.insert(expr->number);
      if (expr->kind == ExprKind::kRead) AddStage(plan, expr->number);
    }
  }
  void AddStage(const Plan& plan, int number) {
    if (stages.insert(number).second) Add(plan, RootsOf(plan.stages[number]));
  }
};

class SinkLowering {
 public:
  SinkLowering(PlanBuilder& builder, int buffer)
      : builder_(builder),
        exprs_(builder.exprs()),
        buffer_(buffer),
        root_(builder.plan().buffers[buffer].node) {}

  Sink Run() {
    const Traits& traits = builder_.traits(root_);
    if (builder_.IsPartials(buffer_)) {
      if (traits.product == root_) return Blocks(ProductKernels(builder_, root_, buffer_));
      return root_->kind == Kind::kReduce ? Accumulate() : Scatter(Goal::kScatter);
    }
    if (!builder_.IsHome(buffer_) || !traits.own_kernel) return Store();
    switch (root_->kind) {
      case Kind::kScatterAdd:
        return AddAtomically();
      case Kind::kScan:
        return Blocks(ScanKernels(builder_, root_, buffer_));
      case Kind::kCholesky:
      case Kind::kTriangularSolve:
        return InPlace();
      default:
        return Blocks(ProductKernels(builder_, root_, buffer_));
    }
  }

 private:
  // A stage that loops over `shape`, its position there, and the number of rows.
  struct Loops {
    Stage stage;
    Indices at;
    int64_t rows = 0;
  };

  Loops LoopOver(const Shape& shape, Goal goal, bool has_rows) {
    const int row_axis = has_rows ? RowAxis(shape) : -1;
    Loops loops{.stage = {.goal = goal, .per_row = has_rows, .buffer = buffer_},
                .rows = has_rows ? shape[row_axis] : 0};
    loops.at = AddLoops(exprs_, shape, row_axis, loops.stage);
    if (goal == Goal::kStore || goal == Goal::kAccumulate) {
      loops.stage.kept = static_cast<int>(loops.stage.axes.size());
      loops.stage.indices = loops.at;
    }
    return loops;
  }

  ElementLowering ElementsFor(int64_t rows) {
    return {builder_, rows, builder_.traits(root_).segment};
  }

  Loops LoopOverRoot() {
    return LoopOver(root_.shape(), Goal::kStore, !builder_.traits(root_).small);
  }

  Sink Store() {
    auto [stage, at, rows] = LoopOverRoot();
    ElementLowering elements = ElementsFor(rows);
    if (!builder_.IsHome(buffer_)) {
      stage.body = elements.Load(root_, at);
    } else if (!IsReduction(root_)) {
      stage.body = elements.Compute(root_, at, stage);
    } else if (Expr held = elements.TryHold(root_, at, stage.per_row)) {
      stage.body = held;
    } else {
      elements.FinishReduction(root_, at, stage);
    }
    return Staged(stage, rows);
  }

  Sink Accumulate() {
    const Shape& shape = root_->operands[0].shape();
    auto [stage, at, unused] = LoopOver(root_.shape(), Goal::kAccumulate, false);
    stage.per_row = true;
    ElementsFor(shape[RowAxis(shape)]).AddReducedLoops(root_, at, RowAxis(shape), stage);
    return Staged(stage, shape[RowAxis(shape)]);
  }

  Sink Scatter(Goal goal) {
    const Value updates = root_->operands[0];
    auto [stage, at, rows] = LoopOver(updates.shape(), goal, true);
    ElementLowering elements = ElementsFor(rows);
    stage.body = elements.Lower(updates, at, stage);
    stage.indices = elements.IndexedPosition(root_, root_.shape(), at, stage);
    return Staged(stage, rows);
  }

  Sink AddAtomically() {
    auto [zeros, at, rows] = LoopOverRoot();
    zeros.body = exprs_.Number({}, root_.dtype());
    Sink sink = Scatter(Goal::kAtomicAdd);
    sink.first.push_back(
        {RowKernel{rows, {builder_.Intern(zeros)}}, {}, {buffer_}, "zeros for atomic additions"});
    return sink;
  }

  // Copies the operand that a factorisation or solve then overwrites.
  Sink InPlace() {
    auto [stage, at, rows] = LoopOverRoot();
    stage.body = ElementsFor(rows).Lower(root_->operands.back(), at, stage);
    if (root_->kind == Kind::kTriangularSolve)
      return Then(Staged(stage, rows), SolveKernels(builder_, root_, buffer_));
    const Expr lower = exprs_.Map("less_equal", DType::kBool, {at.back(), at[at.size() - 2]});
    stage.body = exprs_.OrZero(lower, stage.body);
    return Then(Staged(stage, rows), CholeskyKernels(builder_, root_, buffer_));
  }

  Sink Staged(const Stage& stage, int64_t rows) {
    Needs needs;
    needs.AddStage(builder_.plan(), builder_.Intern(stage));
    const std::vector<int> reads(needs.buffers.begin(), needs.buffers.end());
    return {.buffer = buffer_,
            .rows = rows,
            .stages = {needs.stages.begin(), needs.stages.end()},
            .stage_reads = reads,
            .awaits = reads};
  }

  Sink Blocks(const std::vector<BlockKernel>& blocks) {
    return Then({.buffer = buffer_, .rows = root_.elements()}, blocks);
  }

  Sink Then(Sink sink, const std::vector<BlockKernel>& blocks) {
    std::set<int> awaits(sink.awaits.begin(), sink.awaits.end());
    for (const BlockKernel& block : blocks) {
      Needs needs;
      needs.Add(builder_.plan(), RootsOf(block));
      awaits.insert(needs.buffers.begin(), needs.buffers.end());
      sink.then.push_back(
          {block, {needs.buffers.begin(), needs.buffers.end()}, {block.buffer}, Describe(block)});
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

Sink LowerSink(PlanBuilder& builder, int buffer) { return SinkLowering(builder, buffer).Run(); }

}  // namespace gradport
