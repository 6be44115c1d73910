// Derivatives of scans, Cholesky factors and triangular solves. A null Value is zero.
#pragma once

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

inline bool IsSequential(Value node) {
  return node->kind == Kind::kScan || node->kind == Kind::kCholesky ||
         node->kind == Kind::kTriangularSolve;
}

// The tangent of `node`, given one for each operand. At least one is not null.
Value SequentialTangent(Value node, absl::Span<const Value> tangents);

// What the adjoint of `node` adds to that of the operand at position `by`.
Value SequentialAdjoint(Value node, int by, Value adjoint);

}  // namespace gradport
