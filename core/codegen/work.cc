#include "core/codegen/work.h"

#include <algorithm>
#include <cmath>

#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

double PointsAlong(const Plan& plan, const Stage& stage, AxisSet axes) {
  double points = 1;
  for (size_t k = 0; k < stage.axes.size(); ++k) {
    const LoopAxis& axis = stage.axes[k];
    if ((axes >> (k + 1) & 1) == 0) continue;
    points *= static_cast<double>(axis.chunks_of >= 0 ? plan.buffers[axis.chunks_of].type.shape[0]
                                                      : axis.extent);
  }
  return points;
}

double WorkPerRow(const Plan& plan, const RowKernel& work) {
  constexpr double kFromMemory = 16;
  double total = 1;
  const auto add = [&](const Stage& stage, const std::vector<Expr>& roots) {
    for (Expr expr : Subexpressions(roots)) {
      const bool streams = expr->kind == ExprKind::kLoad && (expr->axes & kRowBit) != 0;
      const double each = streams ? kFromMemory : expr->kind == ExprKind::kMap ? expr->op->cost : 0;
      total += each * PointsAlong(plan, stage, expr->axes);
    }
  };
  std::vector<Expr> shared;  // Stages with no loops of their own compute each value once.
  for (int number : work.stages) {
    const Stage& stage = plan.stages[number];
    if (!stage.per_row) continue;
    total += PointsAlong(plan, stage, ~AxisSet{0});
    const std::vector<Expr> roots = RootsOf(stage);
    if (stage.axes.empty()) {
      shared.insert(shared.end(), roots.begin(), roots.end());
    } else {
      add(stage, roots);
    }
  }
  add({}, shared);
  return total;
}

}  // namespace

double WorkOf(const Plan& plan, const Kernel& kernel) {
  if (const auto* rows = std::get_if<RowKernel>(&kernel.work))
    return static_cast<double>(rows->rows) * WorkPerRow(plan, *rows);
  const auto& block = std::get<BlockKernel>(kernel.work);
  const int64_t m = block.kind == BlockKernel::Kind::kScan ? 1 : block.m;
  return static_cast<double>(block.batch * m) * static_cast<double>(block.n) *
         static_cast<double>(block.k);
}

double RowsInShortChunk(const Plan& plan, const RowKernel& work) {
  // A round then takes about 3 ms on a card for computing. A CPU's cores wait for each other at
  // the end of a slice, so its rounds are longer.
  return (plan.target.gpu_schedule ? 2e7 : 1e8) / WorkPerRow(plan, work);
}

int64_t RoundsOf(const Plan& plan, const RowKernel& work) {
  int64_t partials = 1;
  for (int number : work.stages) {
    const Stage& stage = plan.stages[number];
    if (stage.goal == Stage::Goal::kAccumulate || stage.goal == Stage::Goal::kScatter)
      partials += plan.buffers[stage.buffer].node.elements();
  }
  const double chunks =
      static_cast<double>(work.rows) / std::max(1.0, RowsInShortChunk(plan, work));
  const int64_t round = plan.target.round();
  return std::max<int64_t>(
      1, std::min(CeilDiv(std::llround(chunks), round), kMaxPartials / partials / round));
}

}  // namespace gradport
