// Checks of the transforms of core/autodiff, run by the reference interpreter.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "tests/reference/interpreter.h"

namespace gradport {

// The gradient of the sum of `output`.
std::vector<Value> Gradient(Value output, absl::Span<const Value> inputs);

struct DerivativeCheck {
  int order = 2;
  double step = 1e-4;  // The function must be smooth within two steps of the point.
  double tolerance = 1e-7;
  uint64_t seed = 1;
};

// Along a random direction, forward mode must match finite differences and reverse mode must match
// forward mode. The same is then asked of both modes' results, up to `order`. `inputs` are float64
// Input nodes.
testing::AssertionResult DerivativesAgree(absl::Span<const Value> outputs,
                                          absl::Span<const Value> inputs,
                                          const reference::Arrays& arrays,
                                          const DerivativeCheck& check = {});

// Checks a gradient of the scalar `target`, computed anywhere, along a random direction.
testing::AssertionResult GradientMatchesDifferences(Value target, absl::Span<const Value> inputs,
                                                    const reference::Arrays& arrays,
                                                    absl::Span<const HostArray> gradient);

// Batch must give what a loop over `points` gives. Each has the arrays of all inputs, and those
// outside `inputs` are the same in all.
testing::AssertionResult BatchAgrees(absl::Span<const Value> outputs,
                                     absl::Span<const Value> inputs,
                                     absl::Span<const reference::Arrays> points);

}  // namespace gradport
