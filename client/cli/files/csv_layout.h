// Where the table is in a delimited file, judged by its first rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/contents.h"

namespace gradport::client {

struct CsvLayout {
  char delimiter = ',';
  int64_t header_line = 0;  // 0 when there is no header.
  int64_t first_line = 1;   // Data starts on this line or later.
  // One for each cell that a row may fill. Empty for a column with no name.
  std::vector<std::string> names;
  size_t width = 0;        // The cells that every row must have: `names` less empty last columns.
  bool row_names = false;  // The first column has no name, and only names the rows.
};

// `wanted` are names that the header may hold. With none, the header is optional.
absl::StatusOr<CsvLayout> FindLayout(const std::string& path, const Names& wanted);

}  // namespace gradport::client
