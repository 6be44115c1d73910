// A length such as norm(d) has no derivatives at 0, but its square has. The chain rule through the
// length would make that curvature 0.
#pragma once

#include "core/graph/builder.h"

namespace gradport {

// `root`, which from then on knows its square.
Value WithSquare(Value root, Value square);

// a * b. Where both are multiples of one length, the derivatives are those of its square.
Value Times(Value a, Value b);

}  // namespace gradport
