// Checks that a tree of loops is well formed. It runs after planning and after scheduling, so that
// a fault in either is reported there, and does not turn into a wrong result.
#pragma once

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/loops/loops.h"

namespace gradport {

// Returns INTERNAL with the first of these rules that `block` breaks:
//  - Each variable is declared and assigned before it is read. No loop's variable is used outside
//    its loop, and no total is read inside a loop that still adds to it.
//  - A variable or buffer gets as many indices as it has axes, and values of its type. A loop that
//    indexes a variable it assigns has fixed bounds.
//  - The steps of a parallel loop assign to different places. The steps of a reduction may also
//    combine their values in one place.
//  - No barrier is inside a branch, so every thread reaches each one.
// `buffers` has each buffer's type. In scheduled loops the buffers are flat, with one axis.
absl::Status Verify(const Block& block, absl::Span<const ArrayType> buffers);

}  // namespace gradport
