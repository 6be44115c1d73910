// Splits a delimited file into rows of cells.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace gradport::client {

struct Row {
  int64_t line = 1;                // Where it starts.
  std::vector<std::string> cells;  // Without the spaces around them. None for a blank line.
  std::vector<bool> quoted;        // For each cell.

  // The number of cells up to the last one that is not empty.
  size_t filled_width() const;
};

// Calls `visit` on each row until it returns false or an error. A run of spaces is one delimiter.
using RowVisitor = absl::FunctionRef<absl::StatusOr<bool>(const Row&)>;
absl::Status ForEachRow(const std::string& path, char delimiter, RowVisitor visit);

}  // namespace gradport::client
