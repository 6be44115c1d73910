// Chooses how each scatter-add runs, and rewrites those that can be plain sums.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// `evaluate` computes indices that depend on data alone, so that they can be sorted. Adds each
// choice to `notes`.
std::vector<Value> RewriteScatters(absl::Span<const Value> roots, const DeviceFacts& device,
                                   absl::FunctionRef<HostArray(Value)> evaluate,
                                   std::vector<std::string>& notes);

}  // namespace gradport
