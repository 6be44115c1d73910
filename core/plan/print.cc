#include "core/plan/print.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "core/loops/print.h"

namespace gradport {
namespace {

std::vector<std::string> BufferNames(const Plan& plan) {
  constexpr const char* kRoles[] = {"", "literal", "", "result", "stored"};
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const Buffer& buffer : plan.buffers) {
    const std::string kind = buffer.scratch        ? "scratch"
                             : buffer.is_partial() ? "partial"
                                                   : kRoles[static_cast<int>(buffer.role)];
    names.push_back(kind.empty() ? buffer.node->as<InputInfo>().name
                                 : absl::StrCat(kind, counts[kind]++));
    if (names.back().empty()) names.back() = "point";  // The flat vector has no name.
  }
  return names;
}

Range StepsOf(ExprPool& exprs, const StepLoop& loop) {
  if (loop.backward) {
    const Expr back = exprs.Integer(-1);
    return {
        .variable = loop.step, .begin = exprs.Add(loop.length, back), .end = back, .step = back};
  }
  return {.variable = loop.step,
          .end = loop.stop != nullptr ? exprs.Min(loop.length, loop.stop) : loop.length};
}

// Appends the declarations of a loop's states, and then the loop.
void Append(ExprPool& exprs, const StepLoop& loop, Block& block) {
  Block step, updates;
  for (const StepLoop& inner : loop.inner) Append(exprs, inner, step);
  step.insert(step.end(), loop.stores.begin(), loop.stores.end());
  for (const auto& [variable, initial, next, saved] : loop.carried) {
    block.emplace_back(Let{variable->number, variable->dtype, {}, initial});
    // All states change together, so each next value waits in a variable of its own. The plan's
    // variables have positive numbers.
    const int waiting = -variable->number;
    step.emplace_back(Let{waiting, variable->dtype, {}, next});
    updates.emplace_back(Assign{variable, exprs.Read(waiting, variable->dtype)});
  }
  step.insert(step.end(), updates.begin(), updates.end());
  block.emplace_back(Loop{Loop::Kind::kSequential, StepsOf(exprs, loop), std::move(step)});
}

// The text leaves out how a long loop pauses between launches.
std::string Print(const RecurrenceKernel& kernel, absl::Span<const std::string> buffers) {
  ExprPool exprs;
  Block body;
  for (const StepLoop& loop : kernel.loops) Append(exprs, loop, body);
  body.insert(body.end(), kernel.stores.begin(), kernel.stores.end());
  const Loop all{Loop::Kind::kParallel, {exprs.Axis(kItem), kernel.items}, std::move(body)};
  return ToString({all}, buffers, {"series", "series", "member"});  // By RecurrenceAxis.
}

}  // namespace

std::vector<std::string> PrintLoops(const Plan& plan) {
  const std::vector<std::string> buffers = BufferNames(plan);
  std::vector<std::string> texts;
  for (const Kernel& kernel : plan.kernels) {
    std::string& text = texts.emplace_back();
    if (const auto* rows = std::get_if<RowKernel>(&kernel.work))
      text = ToString(rows->body, buffers);
    if (const auto* recurrence = std::get_if<RecurrenceKernel>(&kernel.work))
      text = Print(*recurrence, buffers);
  }
  return texts;
}

}  // namespace gradport
