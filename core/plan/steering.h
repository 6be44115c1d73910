// Removes the operations that only steer differentiation, such as stop_gradient. Once the
// derivatives are built, they merely pass their first operand on.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// In the result, x and stop_gradient(x) are one node, so a plan computes or stores it only once.
std::vector<Value> WithoutSteering(absl::Span<const Value> roots);

}  // namespace gradport
