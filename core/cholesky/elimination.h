// Plans a Cholesky factorisation for the device. First come the *sparse* columns, which can be
// eliminated many at a time. The columns that remain form a dense matrix, the *rest*.
//
// A sparse column's *elimination level* is one more than that of any column that updates it, so the
// columns of one level are independent. A grouping factor needs as many of these levels as a group
// has effects, and a nested factor adds its own. A crossed factor would need one for each column,
// so it goes to the rest.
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
  int32_t sparse = 0;                       // The number of sparse columns.
  std::vector<int32_t> level;               // The elimination level of each sparse column.
  Lists below;  // Each sparse column's rows in the Cholesky factor, in ascending order.
  // The matrix's own entries below the diagonal of the rest, counted from its start.
  std::vector<int32_t> rest_row, rest_column;
  // For each term of the pattern, the entry that it adds to. The entries are numbered through the
  // diagonal, then the items of `below`, and then those of `rest_row`.
  std::vector<int32_t> slot;
  double updates = 0;  // How many updates the sparse columns make to the rest.

  int32_t rest() const { return static_cast<int32_t>(order.size()) - sparse; }
};

Elimination Eliminate(const Pattern& pattern);

}  // namespace gradport::cholesky
