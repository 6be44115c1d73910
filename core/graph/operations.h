// Counts the arithmetic of a graph, for limits and for estimates of cost. A function such as exp
// counts as one operation, and so does each multiplication and each addition of a matrix product.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// The operations needed to compute `roots`. A loop whose length is not known until it runs counts
// with its greatest number of steps, or with `unknown_steps` if that is less.
double OperationsIn(absl::Span<const Value> roots, int64_t unknown_steps = kMaxElements);

}  // namespace gradport
