#include "core/runtime/explain.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/plan/print.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

using Role = Buffer::Role;

// A kernel that walks an array along two of its axes, as X @ X.T may, reads it twice.
std::map<int, int> PassesByBuffer(const Kernel& kernel) {
  std::map<int, int> passes;
  for (int buffer : kernel.reads) passes[buffer] = 1;
  const auto* rows = std::get_if<RowKernel>(&kernel.work);
  if (rows == nullptr) return passes;
  std::map<int, std::set<ptrdiff_t>> row_axes;
  ForEachAssign(rows->body, [&](const Assign& assign, auto) {
    for (Expr expr : Subexpressions(RootsOf(assign))) {
      if (expr->kind != ExprKind::kLoad || expr->axes == 0) continue;
      const auto axis = std::ranges::find_if(
          expr->operands, [](Expr index) { return (index->axes & kRowBit) != 0; });
      row_axes[expr->number].insert(axis - expr->operands.begin());
    }
  });
  for (const auto& [buffer, axes] : row_axes) passes[buffer] = static_cast<int>(axes.size());
  return passes;
}

// True for data that takes memory beside the caller's arrays.
bool IsMade(const Prepared& prepared, const Buffer& buffer) {
  if (buffer.role != Role::kData) return buffer.role == Role::kLiteral;
  const auto origin = prepared.origins.find(buffer.node->as<InputInfo>().name);
  return origin != prepared.origins.end() && origin->second.relation == Prepared::Relation::kMade;
}

// The user's names for what a buffer holds or was made from.
std::set<std::string> NamesOf(const Prepared& prepared, const Buffer& buffer) {
  if (buffer.role != Role::kData && buffer.role != Role::kArgument) return {};
  const std::string& name = buffer.node->as<InputInfo>().name;
  // To read a summary of an array is no pass over it.
  if (IsMade(prepared, buffer) && buffer.node.elements() <= kMaxSmall) return {};
  return prepared.SourcesOf(name);
}

// The lines of the nodes between what a kernel loads and what it writes.
std::vector<int> LinesOf(const Plan& plan, const Kernel& kernel) {
  std::set<int> lines;
  absl::flat_hash_set<Value> seen;
  for (int read : kernel.reads) {
    const Buffer& buffer = plan.buffers[read];
    if (buffer.is_partial()) lines.insert(buffer.node->line);  // It finishes it.
    seen.insert(buffer.node);
  }
  std::vector<Value> pending;
  for (int written : kernel.writes) {
    const Value node = plan.buffers[written].node;
    lines.insert(node->line);
    if (seen.insert(node).second) pending.push_back(node);
  }
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    if (!node->weak && !IsRearrangement(node) && !IsStored(node)) lines.insert(node->line);
    for (Value operand : node->operands) {
      if (seen.insert(operand).second) pending.push_back(operand);
    }
  }
  lines.erase(0);
  return {lines.begin(), lines.end()};
}

}  // namespace

Explanation Explain(const Prepared& prepared, const Plan& plan, const Program& program,
                    int64_t arena_bytes) {
  Explanation explanation{.schedule = plan.device.gpu_schedule ? "gpu" : "cpu",
                          .notes = prepared.notes,
                          .arena_bytes = arena_bytes,
                          .repeatable = program.repeatable,
                          .source = program.source};
  explanation.notes.insert(explanation.notes.end(), plan.notes.begin(), plan.notes.end());
  const std::vector<std::string> loops = PrintLoops(plan);
  for (size_t k = 0; k < plan.kernels.size(); ++k) {
    const Kernel& kernel = plan.kernels[k];
    const Launch& launch = program.launches[k];
    std::map<std::string, int> passes;
    for (const auto& [number, count] : PassesByBuffer(kernel)) {
      for (const std::string& name : NamesOf(prepared, plan.buffers[number])) {
        passes[name] = std::max(passes[name], count);
      }
    }
    const auto* rows = std::get_if<RowKernel>(&kernel.work);
    Explanation::Kernel& entry =
        explanation.kernels.emplace_back(Explanation::Kernel{launch.name,
                                                             rows != nullptr ? rows->rows : 0,
                                                             launch.groups,
                                                             launch.group_size,
                                                             {},
                                                             kernel.computes,
                                                             kernel.reason,
                                                             LinesOf(plan, kernel),
                                                             loops[k]});
    for (const auto& [name, count] : passes) {
      entry.reads.push_back(name);
      explanation.passes[name] += count;
    }
  }
  for (const Buffer& buffer : plan.buffers) {
    if (!buffer.resident || buffer.role == Role::kResult) continue;
    (IsMade(prepared, buffer) ? explanation.derived_bytes : explanation.data_bytes) +=
        StoredBytes(buffer.node.type(), buffer.layout);
  }
  return explanation;
}

}  // namespace gradport
