// Finds the work on data alone that is better done once than in every call.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Returns the nodes to compute once and keep. They are mostly reductions and costly functions of
// long data, and are no larger than their inputs. Cheap arithmetic is left in the kernels, where it
// costs little beside reading the data, and needs no memory for a copy.
std::vector<Value> WorthPrecomputing(absl::Span<const Value> results);

}  // namespace gradport
