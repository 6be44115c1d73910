// Keeps the derivatives of a squared length right at 0. A length such as norm(d) has no derivative
// there, so the chain rule through it would give norm(d)**2 a second derivative of 0.
#pragma once

#include "core/graph/builder.h"

namespace gradport {

// Records the square of `root` in the graph's Hints, and returns `root`.
Value WithSquare(Value root, Value square);

// a * b. Where both are multiples of one length, the derivatives are those of its square.
Value Times(Value a, Value b);

}  // namespace gradport
