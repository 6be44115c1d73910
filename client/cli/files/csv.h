// Reads delimited tables as spreadsheets, R, pandas and NumPy save them. docs/cli.md gives the
// rules.
#pragma once

#include "client/cli/files/table.h"

namespace gradport::client {

// Reads the file once to learn the columns' types. Filling them reads it again.
absl::StatusOr<Table> OpenCsv(const std::string& path, const TableRequest& request);

}  // namespace gradport::client
