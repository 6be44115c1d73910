// Counts arithmetic. A function is one operation, and so is each product and each sum of a
// contraction.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Of all that `roots` need. A loop whose length is not known until it runs counts at its longest,
// or as `unknown_steps` if that is less.
double OperationsIn(absl::Span<const Value> roots, int64_t unknown_steps = kMaxElements);

}  // namespace gradport
