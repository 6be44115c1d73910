// What functions of groups in other files share with those of groups.cc.
#pragma once

#include <cstdint>

#include "core/library/call.h"

namespace gradport {

struct Groups {
  Value codes;  // Checked to be in range.
  int64_t count = 0;
};

// From the parameters `g` and `num_groups`, which defaults to levels(g).
Groups GroupsOf(const Call& call);

// `x`, which must have a row for each code, or be a scalar to repeat.
Value RowsFor(const Groups& groups, Value x);
inline Shape ShapeOfRow(const Groups& groups, Value rows) {
  return {rows.shape().begin() + groups.codes.rank(), rows.shape().end()};
}

}  // namespace gradport
