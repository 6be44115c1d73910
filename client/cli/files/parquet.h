// Tables in Parquet, through Arrow's library. docs/cli.md gives the rules.
#pragma once

#include "client/cli/files/table.h"

namespace gradport::client {

// Reads the columns in use once to learn their labels and gaps. Filling them reads them again.
// In a build without the library, the error says how to get it.
absl::StatusOr<Table> OpenParquet(const std::string& path, const TableRequest& request);

}  // namespace gradport::client
