// Finds the columns of a sparse design matrix that earlier columns determine.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

namespace gradport::formula {

struct Entry {
  int32_t column = 0;
  double value = 0;
};

// Appends a row's entries, each column at most once. It may leave out zeros.
using RowReader = absl::FunctionRef<void(int64_t row, std::vector<Entry>& entries)>;

struct Aliasing {
  std::vector<bool> aliased;  // For each column.
  // False when the search would cost too much. Then only columns of zeros count as aliased.
  bool complete = true;
};

// By the rule of R's lm, a column is aliased when the part of it that earlier ones cannot make is
// shorter than 1e-7 of its length.
Aliasing FindAliased(int64_t rows, int32_t columns, RowReader read);

}  // namespace gradport::formula
