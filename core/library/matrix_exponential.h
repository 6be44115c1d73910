// The matrix exponential, by scaling and squaring.
#pragma once

#include "core/graph/graph.h"

namespace gradport {

// The exponential of each matrix on the last two axes.
Value MatrixExponential(Value matrices);

}  // namespace gradport
