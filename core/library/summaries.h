// The Euclidean norm, which real and complex arrays share.
#pragma once

#include "core/graph/graph.h"

namespace gradport {

// sqrt(sum(x * x)), even where the squares overflow or underflow.
Value Norm(Value x, const Axes& axes);

}  // namespace gradport
