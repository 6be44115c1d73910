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

// Divides rows into *cells*, whose rows have the same code in every factor that has been added. At
// first all rows are in one cell.
class Cells {
 public:
  explicit Cells(int64_t rows) : cell_of_row_(rows), sizes_{rows} {}

  // Returns the cells after adding one more factor. Returns nothing if a code is out of range, or
  // if the combinations of codes could outnumber the rows.
  std::optional<Cells> Refined(absl::Span<const int32_t> codes, int64_t levels) const;

  // The greatest length of a piece, up to `longest`, that needs little padding. It is 0 if there is
  // no such length.
  int64_t BestSteps(int64_t longest) const;

  // Cuts each cell into pieces of `steps` rows. Within a cell, the rows keep their order.
  Pieces Cut(int64_t steps) const;

 private:
  std::vector<int32_t> cell_of_row_;
  std::vector<int64_t> sizes_;
};

}  // namespace gradport
