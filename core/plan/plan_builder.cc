#include "core/plan/plan_builder.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace gradport {

PlanBuilder::PlanBuilder(Plan& plan, const Analysis& analysis) : plan_(plan), analysis_(analysis) {
  for (int number = 0; number < plan.buffers.size(); ++number) {
    homes_.emplace(plan.buffers[number].node, number);
    if (plan.buffers[number].role != Buffer::Role::kResult) MarkWritten(number);
  }
}

int PlanBuilder::HomeOf(Value node, absl::string_view why) {
  const auto [home, added] = homes_.emplace(node, plan_.buffers.size());
  if (added) {
    plan_.buffers.push_back(
        {.node = node, .type = node.type(), .layout = LayoutFor(node.type(), plan_.device.gpu)});
    const std::string note = absl::StrCat("a ", ToString(node.type()), " is stored because ", why);
    if (!why.empty() && !absl::c_linear_search(plan_.notes, note)) plan_.notes.push_back(note);
  }
  return home->second;
}

int PlanBuilder::PartialsOf(Value node) {
  const auto [partials, added] = partials_.emplace(node, plan_.buffers.size());
  if (added) {
    ArrayType type{TotalType(node, traits(node)), node.shape()};
    type.shape.insert(type.shape.begin(), traits(node).chunks);
    // One work-group adds those of a small node, and its threads take neighbouring chunks.
    const bool in_panels =
        plan_.device.gpu_schedule && node->kind == Kind::kReduce && traits(node).small;
    plan_.buffers.push_back({.node = node, .type = type, .layout = {in_panels ? kWarp : 1}});
  }
  return partials->second;
}

int PlanBuilder::AddScratch(Value node, const ArrayType& type) {
  const int number = static_cast<int>(plan_.buffers.size());
  plan_.buffers.push_back({.node = node, .type = type, .scratch = true});
  MarkWritten(number);
  return number;
}

bool PlanBuilder::Is(const absl::flat_hash_map<Value, int>& buffers, int buffer) const {
  const auto found = buffers.find(plan_.buffers[buffer].node);
  return found != buffers.end() && found->second == buffer;
}

int PlanBuilder::Intern(const Stage& stage) {
  const auto [known, added] = stage_numbers_.emplace(stage, 0);
  if (!added) return known->second;
  Entry entry{stage};
  for (Expr expr : Subexpressions(RootsOf(stage))) {
    if (expr->kind == ExprKind::kRead) entry.reads.push_back(expr->number);
    if (expr->kind == ExprKind::kLoad) entry.loads.push_back(expr->number);
  }
  known->second = exprs().NewVariable();
  stages_.emplace(known->second, std::move(entry));
  return known->second;
}

bool IsFinishedFlat(Value node, const Traits& traits, const DeviceFacts& device) {
  return device.gpu_schedule && traits.chunked() && !traits.small && node.rank() > 1 &&
         node.elements() <= kMaxAccumulators;
}

DType TotalType(Value reduction, const Traits& traits) {
  constexpr int64_t kLongSum = 256;
  const bool long_sum =
      traits.chunked() || reduction->operands[0].elements() / kLongSum > reduction.elements();
  return reduction.dtype() == DType::kFloat32 && long_sum ? DType::kFloat64 : reduction.dtype();
}

}  // namespace gradport
