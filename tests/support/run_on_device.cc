#include "tests/support/run_on_device.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/graph/traverse.h"
#include "core/runtime/executable.h"
#include "tests/support/arrays.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

struct Call {
  std::unique_ptr<Executable> executable;
  std::vector<Argument> arguments;
};

std::vector<Value> WithoutChecks(absl::Span<const Value> roots) {
  return Rewrite(roots, [](Value, Value node) {
    return node->kind == Kind::kCheck ? node->operands[0] : node;
  });
}

absl::StatusOr<Call> Prepare(absl::Span<const Value> roots, const reference::Arrays& inputs,
                             const DeviceRunOptions& options) {
  const std::vector<Value> results = WithoutChecks(roots);
  const Intake intake = {.narrow = options.narrow, .least_bytes = 0};
  Call call;
  Signature signature;
  DataArrays data;
  for (const Value node : TopologicalOrder(results)) {
    if (node->kind != Kind::kInput) continue;
    const auto& [name, fixed] = node->as<InputInfo>();
    const auto found = inputs.find(name);
    if (found == inputs.end()) return absl::NotFoundError(absl::StrCat("no array named ", name));
    const HostView array = found->second.view();
    if (fixed) {
      GP_ASSIGN_OR_RETURN(data[name], Upload(TestDevice(), array, intake));
      continue;
    }
    const bool resident = options.resident_arguments.contains(name);
    signature.arguments.push_back({node, resident});
    call.arguments.emplace_back(array);
    if (resident) {
      GP_ASSIGN_OR_RETURN(call.arguments.back(), Upload(TestDevice(), array, intake));
    }
  }
  for (const Value result : results)
    signature.results.push_back({result, options.resident_results});
  GP_ASSIGN_OR_RETURN(call.executable,
                      Executable::Compile(TestDevice(), signature, data, options.plan));
  return call;
}

}  // namespace

absl::StatusOr<DeviceRun> RunOnDevice(absl::Span<const Value> roots,
                                      const reference::Arrays& inputs,
                                      const DeviceRunOptions& options) {
  GP_ASSIGN_OR_RETURN(const Call call, Prepare(roots, inputs, options));
  GP_ASSIGN_OR_RETURN(std::vector<Result> results, call.executable->Run(call.arguments));
  DeviceRun run = {.explanation = call.executable->explanation()};
  for (Result& result : results) {
    if (const auto* resident = std::get_if<DeviceArrayPtr>(&result)) {
      GP_ASSIGN_OR_RETURN(result, Download(TestDevice(), **resident));
    }
    run.values.push_back(std::get<HostArray>(std::move(result)));
  }
  return run;
}

testing::AssertionResult DeviceAgrees(absl::Span<const Value> roots,
                                      const reference::Arrays& inputs,
                                      const DeviceRunOptions& options, double error,
                                      std::vector<HostArray>* values) {
  absl::StatusOr<DeviceRun> run = RunOnDevice(roots, inputs, options);
  if (!run.ok()) return testing::AssertionFailure() << run.status();
  const std::vector<HostArray> expected = reference::Interpret(roots, inputs).values;
  for (size_t k = 0; k < roots.size(); ++k) {
    double largest = 0;
    for (const double x : ToDoubles(expected[k])) {
      if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
    }
    auto near = ArraysNear(run->values[k], expected[k], {0, error * (1 + largest)});
    if (!near) return near << ", in result " << k;
  }
  if (values != nullptr) *values = std::move(run->values);
  return testing::AssertionSuccess();
}

absl::StatusOr<Explanation> ExplainOnDevice(absl::Span<const Value> roots,
                                            const reference::Arrays& inputs,
                                            const DeviceRunOptions& options) {
  GP_ASSIGN_OR_RETURN(const Call call, Prepare(roots, inputs, options));
  return call.executable->explanation();
}

}  // namespace gradport
