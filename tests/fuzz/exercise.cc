#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "core/autodiff/autodiff.h"
#include "core/base/status.h"
#include "core/codegen/program.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/language/build.h"
#include "core/model/cost.h"
#include "core/plan/arena.h"
#include "core/plan/planner.h"
#include "core/plan/scatter.h"
#include "core/runtime/executable.h"
#include "tests/reference/interpreter.h"

namespace gradport {
namespace {

ArrayType TypeFor(const std::string& name) {
  constexpr int64_t kRows = 40;
  switch (name.empty() ? ' ' : name[0]) {
    case 'X':
      return {DType::kFloat64, {kRows, 3}};
    case 'S':
      return {DType::kFloat64, {3, 3}};
    case 'T':
      return {DType::kFloat32, {2, 3, 3}};
    case 'a':
      return {DType::kFloat64, {}};
    case 'b':
      return {DType::kFloat64, {3}};
    case 'x':
      return {DType::kFloat64, {kRows}};
    case 'E':
      return {DType::kFloat64, {0, 3}};
    case 'C':
      return {DType::kComplex128, {3}};
    case 'M':
      return {DType::kBool, {kRows}};
    case 'k':
      return {DType::kInt64, {}};
    case 'o':
      return {DType::kFloat64, {1, 1}};
    case 'L':
      return {DType::kFloat64, {300, 300}};
    case 'l':
      return {DType::kFloat64, {300}};
    default:
      return {DType::kInt32, {kRows}};
  }
}

// The interpreter stores every node whole.
absl::StatusOr<HostArray> EvaluateSmall(Value value) {
  constexpr Limit kMost = {20'000};
  reference::Arrays arrays;
  double elements = 0;
  for (Value node : TopologicalOrder({value})) {
    GP_RETURN_IF_ERROR(kMost.Check(elements += static_cast<double>(node.elements()), "elements"));
    if (node->kind != Kind::kInput) continue;
    std::vector<double> numbers(node.elements());
    for (size_t k = 0; k < numbers.size(); ++k) numbers[k] = static_cast<double>(k % 2);
    arrays[node->as<InputInfo>().name] = HostArray::FromDoubles(node.type(), numbers);
  }
  return reference::Interpret({value}, arrays).values[0];
}

Signature WithGradient(const BuiltModel& model) {
  Signature signature;
  std::vector<Value> differentiated;
  for (const Variable& variable : model.variables) {
    if (!variable.input->fixed) signature.arguments.push_back({variable.input});
    if (variable.differentiated) differentiated.push_back(variable.input);
  }
  for (const NamedValue& output : model.outputs) signature.results.push_back({output.value});
  if (!model.result) return signature;
  signature.results.push_back({model.result});
  for (Value gradient : Vjp({model.result}, {FullLike(model.result, 1)}, differentiated))
    signature.results.push_back({gradient});
  return signature;
}

// The planner relies on this step of a server's preparation.
Signature WithScatterStrategies(Signature signature, const DeviceFacts& device) {
  std::vector<std::string> notes;
  const auto evaluate = [](Value value) { return ValueOrThrow(EvaluateSmall(value)); };
  const std::vector<Value> roots =
      RewriteScatters(ValuesOf(signature.results), device, evaluate, notes);
  for (size_t k = 0; k < roots.size(); ++k) signature.results[k].value = roots[k];
  return signature;
}

absl::Status Compile(const absl::StatusOr<FlatGraph>& source) {
  GP_RETURN_IF_ERROR(source.status());
  const bool odd = source->nodes.size() % 2 == 1;
  BuildOptions options = {.flat = odd, .evaluate = EvaluateSmall, .max_nodes = {2000}};
  for (const auto& [name, role] : NamesOf(*source)) {
    if (role == Role::kParam) continue;
    (role == Role::kData ? options.data : options.arguments)[name] = TypeFor(name);
  }
  GP_ASSIGN_OR_RETURN(const BuiltModel model, Build(*source, options));
  return Catching([&] {
           Signature signature = WithGradient(model);
           for (const Signature::Port& result : signature.results)
             ThrowIfError(CheckCost({result.value}, {.operations = {100'000'000}}));
           const DeviceFacts device = {.gpu = odd, .gpu_schedule = odd};
           Plan plan = MakePlan(WithScatterStrategies(std::move(signature), device), device);
           Generate(plan, ScheduleKernels(plan));
           return LayOutArena(plan);
         })
      .status();
}

}  // namespace

void Exercise(const absl::StatusOr<FlatGraph>& source) {
  const absl::Status status = Compile(source);
  if (status.ok() || absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status)) return;
  std::cerr << status << '\n';
  std::abort();
}

}  // namespace gradport
