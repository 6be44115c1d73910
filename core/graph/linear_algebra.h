// Builds scans, Cholesky factors, triangular solves and the triangles of matrices. Matrices lie on
// the last two axes. Bad shapes throw GraphError.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace gradport {

// y[0] = b[0] and y[i] = a[i] * y[i - 1] + b[i], along axis 0. a[0] is never read. The operands
// broadcast and promote as in arithmetic, so integers give int64.
Value Scan(Value a, Value b);
// Scan with Chain as its product, for derivatives.
Value ChainScan(Value a, Value b);
// y[0] = b[0] and y[i] = logaddexp(y[i - 1], b[i]), along axis 0.
Value LogScan(Value b);

// The lower triangular L with L @ L.T = a. Reads only the lower triangle. From the first pivot that
// is not positive, the diagonal is NaN and what lies below it is unspecified.
Value Cholesky(Value a);

// The X with lower @ X = b, for matrices [..., n, n] and [..., n, m] whose leading axes broadcast.
// Reads only the lower triangle.
Value TriangularSolve(Value lower, Value b, SolveInfo info = {});

// True on the diagonal where column - row = offset.
Value OnDiagonal(Graph& graph, const Shape& shape, int64_t offset = 0);

// LowerTriangle zeroes the elements above the diagonal on which column - row = offset, and
// UpperTriangle zeroes those below it.
Value LowerTriangle(Value matrices, int64_t offset = 0);
Value UpperTriangle(Value matrices, int64_t offset = 0);

Value TransposeMatrices(Value matrices);
Value Reversed(Value value, int axis);

// Refuses anything but square matrices. `operation` is named in the message.
void RequireSquare(absl::string_view operation, Value matrices);

}  // namespace gradport
