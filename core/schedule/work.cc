#include "core/schedule/work.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/cost_model.h"

namespace gradport {
namespace {

double IterationsAlong(const Plan& plan, const Ranges& loops, AxisSet axes) {
  double iterations = 1;
  for (const Range& range : loops) {
    if ((axes & range.bit()) == 0) continue;
    iterations *= static_cast<double>(
        range.chunks_of >= 0 ? plan.buffers[range.chunks_of].type.shape[0] : range.extent);
  }
  return iterations;
}

double WorkPerRow(const Plan& plan, const RowKernel& kernel) {
  constexpr AxisSet kAll = ~AxisSet{0};
  double total = 1;
  // Statements with no loops of their own compute each value once in a step.
  std::map<const Loop*, absl::flat_hash_set<Expr>> computed;
  ForEachAssign(kernel.body, [&](const Assign& assign, absl::Span<const Loop* const> around) {
    if (around.empty()) return;
    double each_step = IterationsAlong(plan, assign.loops, kAll);
    for (Expr expr : Subexpressions(RootsOf(assign))) {
      if (assign.loops.empty() && !computed[around.back()].insert(expr).second) continue;
      const bool streams = expr->kind == ExprKind::kLoad && (expr->axes & kRowBit) != 0;
      const double each = streams ? kStreamCost : expr->kind == ExprKind::kMap ? expr->op->cost : 0;
      each_step += each * IterationsAlong(plan, assign.loops, expr->axes);
    }
    total += each_step * IterationsAlong(plan, SharedRanges(around), kAll);
  });
  return total;
}

}  // namespace

double WorkOf(const Plan& plan, const Kernel& kernel) {
  if (const auto* rows = std::get_if<RowKernel>(&kernel.work))
    return static_cast<double>(rows->rows * rows->parts) * WorkPerRow(plan, *rows);
  if (const auto* scan = std::get_if<ScanKernel>(&kernel.work))
    return kStreamCost * static_cast<double>(scan->length) * static_cast<double>(scan->columns);
  if (const auto* loops = std::get_if<RecurrenceKernel>(&kernel.work)) return loops->work;
  const auto& block = std::get<BlockKernel>(kernel.work);
  return static_cast<double>(block.batch * block.m) * static_cast<double>(block.n) *
         static_cast<double>(block.k);
}

double RowsInShortChunk(const Plan& plan, const RowKernel& kernel) {
  return (plan.device.gpu_schedule ? kGpuChunkWork : kCpuChunkWork) / WorkPerRow(plan, kernel);
}

int64_t RoundsOf(const Plan& plan, const RowKernel& kernel) {
  int64_t partials = 1;
  for (const Assign* assign : PartialsOf(kernel))
    partials += plan.buffers[assign->destination->number].node.elements();
  const double chunks = static_cast<double>(kernel.rows * kernel.parts) /
                        std::max(1.0, RowsInShortChunk(plan, kernel));
  const int64_t round = plan.device.round();
  return std::max<int64_t>(
      1, std::min(CeilDiv(std::llround(chunks), round), kMaxPartials / partials / round));
}

std::vector<const Assign*> PartialsOf(const RowKernel& kernel) {
  std::vector<const Assign*> assigns;
  ForEachAssign(kernel.body, [&](const Assign& assign, auto) {
    if (WritesPartials(assign)) assigns.push_back(&assign);
  });
  return assigns;
}

bool AddsPartials(const RowKernel& kernel) {
  bool adds = false;
  ForEachAssign(kernel.body, [&](const Assign& assign, auto) {
    adds |= !assign.loops.empty() && assign.loops.back().chunks_of >= 0;
  });
  return adds;
}

Ranges SharedRanges(absl::Span<const Loop* const> around) {
  Ranges ranges;
  for (const Loop* loop : around) {
    if ((loop->range.bit() & kSharedBits) != 0) ranges.push_back(loop->range);
  }
  return ranges;
}

}  // namespace gradport
