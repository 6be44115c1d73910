// Writes the Cholesky factors and solves of many small matrices as elementwise work. Each matrix is
// then part of a row, and stays in one kernel with what comes before and after.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// For one factor or solve, of any size.
Value WrittenOut(Value node);

std::vector<Value> WriteOutSmallMatrices(absl::Span<const Value> roots);

}  // namespace gradport
