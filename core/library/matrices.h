// Checks and factorises users' symmetric matrices, which lie on the last two axes.
#pragma once

#include "absl/strings/string_view.h"
#include "core/graph/graph.h"

namespace gradport {

// The mean of `a` and its transpose. The point fails unless they differ only by rounding.
Value Symmetrized(Value a, absl::string_view what);

// The Cholesky factor of `a`. The point fails unless `a` is symmetric and positive definite. Both
// triangles share the adjoint. `what` names the matrix in a failure.
Value FactorOfSymmetric(Value a, absl::string_view what);

}  // namespace gradport
