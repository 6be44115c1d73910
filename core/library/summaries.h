// What other files need of the reductions in summaries.cc.
#pragma once

#include "core/graph/graph.h"

namespace gradport {

// sqrt(sum(x * x)), even where the squares overflow or underflow.
Value Norm(Value x, const Axes& axes);

}  // namespace gradport
