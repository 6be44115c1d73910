#pragma once

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/base/limit.h"
#include "core/graph/graph.h"

namespace gradport {

// Refuses, from shapes alone, results that are too large or take too much arithmetic.
absl::Status CheckCost(absl::Span<const Value> results, const ModelLimits& limits);

}  // namespace gradport
