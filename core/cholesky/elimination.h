// Plans a factorisation for the device: parts whose columns can be eliminated many at a time, and
// then a dense rest.
//
// A column's level is one more than that of any column that updates it, so the columns of a level
// are independent. One grouping factor takes a level for each effect of a group, and a nested one
// as many again. A crossed one would take a level for each column, so it goes to the rest.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/cholesky/solver.h"
#include "core/cholesky/triangle.h"

namespace gradport::cholesky {

struct Elimination {
  enum class Role : uint8_t {
    kBlocks,  // Block diagonal, once the earlier parts are gone.
    kFew,     // Dense, but so short that it is eliminated a column at a time.
    kDense,   // In the rest.
  };

  std::vector<std::pair<int, Role>> parts;  // In their order of elimination.
  std::vector<int32_t> order;               // The unknown of each column.
  int32_t sparse = 0;                       // The columns before the rest.
  std::vector<int32_t> level;               // Of each of those.
  Lists below;                              // Their rows in the factor, in ascending order.
  // The matrix's own entries below the diagonal of the rest, counted from its start.
  std::vector<int32_t> rest_row, rest_column;
  // Where each term adds. The slots are the diagonal, the items of `below`, and those entries.
  std::vector<int32_t> slot;
  double updates = 0;  // That the sparse columns make to the rest.

  int32_t rest() const { return static_cast<int32_t>(order.size()) - sparse; }
};

Elimination Eliminate(const Pattern& pattern);

}  // namespace gradport::cholesky
