// Reads the arguments that all functions over groups of rows have, such as segment_sum.
#pragma once

#include <cstdint>

#include "core/library/call.h"

namespace gradport {

struct Groups {
  Value codes;  // Checked to be in range.
  int64_t count = 0;
};

// Reads the call's arguments `g` and `num_groups`, which defaults to levels(g).
Groups GroupsOf(const Call& call);

// Returns `x` with a row for each code. It repeats a scalar, and refuses any other mismatch.
Value RowsFor(const Groups& groups, Value x);
inline Shape ShapeOfRow(const Groups& groups, Value rows) {
  return {rows.shape().begin() + groups.codes.rank(), rows.shape().end()};
}

}  // namespace gradport
