// Lists of positions, as sparse matrices keep them.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/cholesky/solver.h"

namespace gradport::cholesky {

// List k is items[start[k]] up to items[start[k + 1]].
struct Lists {
  std::vector<int32_t> start = {0}, items;

  int32_t size() const { return static_cast<int32_t>(start.size()) - 1; }
  absl::Span<const int32_t> operator[](int64_t k) const {
    return absl::MakeConstSpan(items).subspan(start[k], start[k + 1] - start[k]);
  }
  // Ends a list after the items so far.
  void Close() { start.push_back(static_cast<int32_t>(items.size())); }
};

// For each of `count` keys, the positions in `keys` that hold it, in ascending order.
Lists PositionsByKey(absl::Span<const int32_t> keys, int64_t count);

// The distinct entries of a pattern's lower triangle, with its unknowns in another order.
struct Triangle {
  Lists below;  // For each column, the rows below the diagonal in ascending order.
  // For each term of the pattern, the entry that it adds to. A term on the diagonal has the number
  // of its column. Any other has the number of columns, plus its position among the items of
  // `below`.
  std::vector<int32_t> slot;
};

// Column k of the result belongs to the unknown order[k].
Triangle TriangleOf(const Pattern& pattern, absl::Span<const int32_t> order);

}  // namespace gradport::cholesky
