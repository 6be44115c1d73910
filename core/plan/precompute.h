// Finds the work on data alone that is better done once than in every call.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Reductions and costly functions of long data that are no larger than what they are made from.
// Cheap arithmetic stays in the kernels: it is free beside the read, and a copy is not.
std::vector<Value> WorthPrecomputing(absl::Span<const Value> results);

}  // namespace gradport
