// Tables as spreadsheets, R and pandas save them. docs/cli.md gives the rules.
//
// The file is read once to learn the columns' types and once more to fill them, so memory is that
// of the result alone.
#pragma once

#include <string>
#include <vector>

#include "client/cli/files/contents.h"

namespace gradport::client {

// Each column whose name is in `wanted`, as a vector. A column that `known` has labels for keeps
// their codes, and may hold no others.
absl::StatusOr<Contents> ReadCsvColumns(const std::string& path, const Names& wanted,
                                        const TextLists& known);

// `columns`, or all of them if there are none, as one matrix called `name`.
absl::StatusOr<Contents> ReadCsvMatrix(const std::string& path, const std::string& name,
                                       const std::vector<std::string>& columns,
                                       const TextLists& known);

}  // namespace gradport::client
