// Writes the Cholesky factors and solves of many small matrices as elementwise work. Each matrix is
// then part of a row, and stays in one kernel with what comes before and after.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Returns the elementwise equivalent of one Cholesky factor or solve, whatever its size.
Value WrittenOut(Value node);

// Applies WrittenOut where the matrices are small, and many enough to repay the longer compile.
std::vector<Value> WriteOutSmallMatrices(absl::Span<const Value> roots);

}  // namespace gradport
