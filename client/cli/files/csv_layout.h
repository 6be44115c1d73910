// Finds a delimited file's separator, header and first row of data, from its first rows.
#pragma once

#include "client/cli/files/csv_rows.h"
#include "client/cli/files/table.h"

namespace gradport::client {

struct CsvLayout {
  char delimiter = ',';
  int64_t header_line = 0;  // 0 when there is no header.
  int64_t first_line = 1;   // Data starts on this line or later.
  // One for each cell that a row may fill. Empty for a column with no name.
  std::vector<std::string> names;
  size_t width = 0;        // The cells that every row must have: `names` less empty last columns.
  bool row_names = false;  // The first column has no name, and only names the rows.
  bool has_comments = false;  // Otherwise a line that starts with # is a row of the table.
};

// Whether the row is a comment, like the header and footer of numpy.savetxt.
bool IsComment(const Row& row, char delimiter);

// The header is optional only if no column is asked for by name.
absl::StatusOr<CsvLayout> FindLayout(const std::string& path, const TableRequest& request,
                                     std::vector<std::string>& warnings);

}  // namespace gradport::client
