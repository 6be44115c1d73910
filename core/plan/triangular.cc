// Cholesky's factorisation and the triangular solve of blocks.h. Both halve their range of rows
// down to a diagonal block, so nearly all the arithmetic is in large products.

#include <algorithm>
#include <optional>
#include <utility>

#include "core/plan/blocks.h"
#include "core/plan/elements.h"

namespace gradport {
namespace {

using Kind = BlockKernel::Kind;

// A range of rows or columns.
struct Span {
  int64_t start = 0;
  int64_t end = 0;

  int64_t size() const { return end - start; }
  std::pair<Span, Span> Halves(int64_t block) const {
    const int64_t middle = start + RoundUp(size() / 2, block);
    return {{start, middle}, {middle, end}};
  }
};

// What the kernels of one node share. Offsets are arguments, so they share their source too.
class InPlace {
 protected:
  InPlace(PlanBuilder& builder, Value node, int buffer)
      : exprs_(builder.exprs()),
        device_(builder.plan().device),
        node_(node),
        buffer_(buffer),
        batch_shape_(node.shape().begin(), node.shape().end() - 2),
        n_(node.shape()[node.rank() - 2]) {}

  Expr In(Span range, BlockLoop loop) {
    return exprs_.Add(exprs_.Axis(loop), exprs_.NewArgument(range.start));
  }

  Indices At(Expr row, Expr column) {
    Indices at = exprs_.Unflatten(exprs_.Axis(kBatch), batch_shape_);
    at.insert(at.end(), {row, column});
    return at;
  }

  Expr Own(const Indices& at) { return exprs_.Load(buffer_, node_.dtype(), at); }

  BlockKernel& Add(Kind kind, int64_t m, int64_t n, int64_t k, const Indices& at) {
    const Expr total = exprs_.Read(exprs_.NewVariable(), node_.dtype());
    return kernels_.emplace_back(BlockKernel{.kind = kind,
                                             .batch = Elements(batch_shape_),
                                             .m = m,
                                             .n = n,
                                             .k = k,
                                             .total = total,
                                             .result = total,
                                             .buffer = buffer_,
                                             .indices = at,
                                             .tile = std::min(n_, device_.diagonal_block())});
  }

  // own[at] -= a @ b
  BlockKernel& Subtract(int64_t m, int64_t n, int64_t k, const Indices& at, Expr a, Expr b) {
    BlockKernel& block = Add(Kind::kProduct, m, n, k, at);
    block.a = a;
    block.b = b;
    block.result = exprs_.Map("subtract", node_.dtype(), {Own(at), block.total});
    return block;
  }

  ExprPool& exprs_;
  const DeviceFacts& device_;
  const Value node_;
  const int buffer_;
  const Shape batch_shape_;
  const int64_t n_;  // The rows of the triangle.
  std::vector<BlockKernel> kernels_;
};

class Factorisation : InPlace {
 public:
  Factorisation(PlanBuilder& builder, Value node, int buffer) : InPlace(builder, node, buffer) {}

  std::vector<BlockKernel> Run() {
    Factor({0, n_});
    const Indices at = At(exprs_.Axis(kI), exprs_.Axis(kJ));
    const int64_t side = std::min(n_, device_.diagonal_block());
    Add(Kind::kCholesky, n_, side, side, at).a = Own(at);
    return std::move(kernels_);
  }

 private:
  // Finishes these columns below their diagonal blocks, once the earlier ones have been subtracted.
  void Factor(Span columns) {
    if (columns.size() <= device_.diagonal_block()) return FactorPanel(columns);
    const auto [left, right] = columns.Halves(device_.diagonal_block());
    Factor(left);
    const Span rows{right.start, n_};
    const Expr i = In(rows, kI), j = In(right, kJ), k = In(left, kK);
    BlockKernel& update =
        Subtract(rows.size(), right.size(), left.size(), At(i, j), Own(At(i, k)), Own(At(j, k)));
    update.band = {{kJ, kI, 0}};
    update.result = exprs_.OrZero(exprs_.Map("less_equal", DType::kBool, {j, i}), update.result);
    Factor(right);
  }

  // Every work-group factors the diagonal block for itself, which is sooner than to wait for a
  // kernel that does. So the block must stay as it is, and all are overwritten at the end.
  void FactorPanel(Span columns) {
    if (columns.end == n_) return;
    const Span below{columns.end, n_};
    const Expr j = In(columns, kJ);
    BlockKernel& panel =
        Add(Kind::kPanel, below.size(), columns.size(), columns.size(), At(In(below, kI), j));
    panel.a = Own(At(In(columns, kI), j));
    panel.b = Own(panel.indices);
  }
};

class Substitution : InPlace {
 public:
  Substitution(PlanBuilder& builder, Value node, int buffer)
      : InPlace(builder, node, buffer),
        elements_(builder, ElementLowering::kNoStages),
        info_(node->as<SolveInfo>()),
        columns_(node.shape().back()) {
    // Only in the chain rule do zeros stay zeros, whatever the triangle holds.
    if (!info_.chain) return;
    const int row = node.rank() - 2, column = node.rank() - 1;
    for (const auto& [axis, limit, offset] : builder.traits(node->operands[1]).band) {
      if (info_.transposed ? axis == row && limit == column : axis == column && limit == row)
        reach_ = offset;
    }
  }

  std::vector<BlockKernel> Run() {
    Solve({0, n_});
    return std::move(kernels_);
  }

 private:
  Expr Triangle(Expr i, Expr k) {
    return elements_.Lower(node_->operands[0], info_.transposed ? At(k, i) : At(i, k));
  }

  // The columns that are not all zero in these rows, and in those that are solved before them.
  Span ColumnsOf(Span rows) const {
    if (!reach_) return {0, columns_};
    if (info_.transposed) return {std::max<int64_t>(rows.start - *reach_, 0), columns_};
    return {0, std::min(rows.end + *reach_, columns_)};
  }

  void Solve(Span rows) {
    if (rows.size() <= device_.diagonal_block()) return SolveBlock(rows);
    auto [first, second] = rows.Halves(device_.diagonal_block());
    if (info_.transposed) std::swap(first, second);
    Solve(first);
    Eliminate(first, second);
    Solve(second);
  }

  void SolveBlock(Span rows) {
    const Span columns = ColumnsOf(rows);
    if (columns.size() <= 0) return;
    // The transposed triangle, read from its last row and column, is a lower one again.
    const auto row = [&](BlockLoop loop) {
      if (!info_.transposed) return In(rows, loop);
      return exprs_.Map("subtract", DType::kInt64,
                        {exprs_.NewArgument(rows.end - 1), exprs_.Axis(loop)});
    };
    const Expr i = row(kI);
    BlockKernel& solve =
        Add(Kind::kSolve, rows.size(), columns.size(), rows.size(), At(i, In(columns, kJ)));
    solve.a = Triangle(i, row(kK));
    solve.b = Own(solve.indices);
    solve.solve = info_;
  }

  void Eliminate(Span solved, Span rows) {
    const Span columns = ColumnsOf(solved);
    if (columns.size() <= 0) return;
    const Expr i = In(rows, kI), j = In(columns, kJ), k = In(solved, kK);
    BlockKernel& update = Subtract(rows.size(), columns.size(), solved.size(), At(i, j),
                                   Triangle(i, k), Own(At(k, j)));
    if (info_.chain) update.careful_term = exprs_.Map("chain", node_.dtype(), {update.a, update.b});
    if (!reach_) return;
    const int64_t shift = columns.start - solved.start;
    update.band = {info_.transposed ? Bound{kK, kJ, *reach_ + shift}
                                    : Bound{kJ, kK, *reach_ - shift}};
  }

  ElementLowering elements_;
  const SolveInfo info_;
  const int64_t columns_;
  // A column that starts with zeros keeps them. They end this many rows before the diagonal.
  std::optional<int64_t> reach_;
};

}  // namespace

std::vector<BlockKernel> CholeskyKernels(PlanBuilder& builder, Value factor, int buffer) {
  return Factorisation(builder, factor, buffer).Run();
}

std::vector<BlockKernel> SolveKernels(PlanBuilder& builder, Value solution, int buffer) {
  return Substitution(builder, solution, buffer).Run();
}

}  // namespace gradport
