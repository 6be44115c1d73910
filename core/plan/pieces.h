// Sorts rows by the codes of some factors, and cuts them in pieces of equal length.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "core/base/array.h"

namespace gradport {

struct Pieces {
  HostArray rows;     // int32[pieces, steps]. A short piece repeats its last row.
  HostArray lengths;  // int32[pieces]
};

// The rows of a *cell* have the same code in every factor so far. At first there is one cell.
class Cells {
 public:
  explicit Cells(int64_t rows) : cell_of_row_(rows), sizes_{rows} {}

  // With one more factor. Nothing if a code is out of range, or the combinations are too many.
  std::optional<Cells> Refined(absl::Span<const int32_t> codes, int64_t levels) const;

  // The longest pieces that need little padding; 0 if there are none.
  int64_t BestSteps(int64_t longest) const;

  // No piece has rows of two cells. Within a cell, the rows keep their order.
  Pieces Cut(int64_t steps) const;

 private:
  std::vector<int32_t> cell_of_row_;
  std::vector<int64_t> sizes_;
};

}  // namespace gradport
