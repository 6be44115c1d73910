// Compiles and runs Values on TestDevice(), with the arguments that reference::Interpret takes.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/options.h"
#include "core/runtime/explanation.h"
#include "tests/reference/interpreter.h"

namespace gradport {

struct DeviceRunOptions {
  PlanOptions plan;
  // Inputs that are not fixed, yet are uploaded and passed as device arrays.
  absl::flat_hash_set<std::string> resident_arguments;
  bool resident_results = false;  // Results are left on the device, then downloaded.
  bool narrow = false;            // Arrays of any size are stored in their narrowest forms.
};

struct DeviceRun {
  std::vector<HostArray> values;
  Explanation explanation;
};

// Fixed inputs become the executable's data. Check nodes are dropped.
absl::StatusOr<DeviceRun> RunOnDevice(absl::Span<const Value> roots,
                                      const reference::Arrays& inputs,
                                      const DeviceRunOptions& options = {});

// The device must match the interpreter to `error`, relative to 1 plus the largest finite element
// of each array. `values` receives what the device gave.
testing::AssertionResult DeviceAgrees(absl::Span<const Value> roots,
                                      const reference::Arrays& inputs,
                                      const DeviceRunOptions& options = {}, double error = 1e-12,
                                      std::vector<HostArray>* values = nullptr);

// Only plans, so no kernel is compiled.
absl::StatusOr<Explanation> ExplainOnDevice(absl::Span<const Value> roots,
                                            const reference::Arrays& inputs,
                                            const DeviceRunOptions& options = {});

}  // namespace gradport
