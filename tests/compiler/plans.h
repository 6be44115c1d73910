// Plans and schedules for a device that need not exist.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/codegen/program.h"
#include "core/graph/traverse.h"
#include "core/loops/print.h"
#include "core/plan/planner.h"
#include "tests/support/problem.h"

namespace gradport {

inline constexpr DeviceFacts kCpu = {.compute_units = 2};
inline constexpr DeviceFacts kGpu = {.gpu = true, .gpu_schedule = true, .compute_units = 132};
inline constexpr DeviceFacts kNvidia = {
    .gpu = true, .gpu_schedule = true, .compute_units = 132, .nvidia_capability = 90};

// Data with a shape and no numbers, so it may be as large as real data.
inline Value Table(Problem& p, const std::string& name, const Shape& shape) {
  return Input(p.graph, name, {DType::kFloat64, shape}, true);
}

inline Plan PlanOf(const std::vector<Value>& results, const DeviceFacts& device) {
  Signature signature;
  for (Value node : TopologicalOrder(results)) {
    if (node->kind == Kind::kInput && !node->fixed) signature.arguments.push_back({node});
  }
  for (Value result : results) signature.results.push_back({result});
  return MakePlan(signature, device);
}

// Inputs have their names, and other buffers are b0, b1, ...
inline std::string TextOf(const Plan& plan, const Block& block) {
  std::vector<std::string> names;
  int others = 0;
  for (const Buffer& buffer : plan.buffers) {
    const bool input = buffer.role == Buffer::Role::kData || buffer.role == Buffer::Role::kArgument;
    names.push_back(input ? buffer.node->as<InputInfo>().name : absl::StrCat("b", others++));
  }
  return "\n" + ToString(block, names);
}

inline std::string LoopsOf(const Plan& plan, size_t kernel) {
  return TextOf(plan, std::get<RowKernel>(plan.kernels.at(kernel).work).body);
}

inline Program ProgramOf(const std::vector<Value>& results, const DeviceFacts& device) {
  Plan plan = PlanOf(results, device);
  return Generate(plan, ScheduleKernels(plan));
}

inline int Count(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace gradport
