// Converts between row-major and column-major order, in host memory.
#pragma once

#include "core/base/array.h"

namespace gradport {

// False if an array of this shape has the same bytes in both orders.
bool OrderMatters(const Shape& shape);

// Returns the transpose, whose row-major bytes are the column-major bytes of `array`. OrderMatters
// must be true of its shape.
HostArray ReverseAxes(const HostView& array);

}  // namespace gradport
