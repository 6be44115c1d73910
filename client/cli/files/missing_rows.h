// Leaves out the rows of a table that have a missing value.
#pragma once

#include <vector>

#include "client/cli/files/contents.h"

namespace gradport::client {

// The table is those of the arrays in `data` that have the longest first axis. A shorter one may
// have a row for each group, so it stays whole. Returns whether each row is kept. Columns get back
// the types that they would have had. Resident arrays stay whole.
std::vector<bool> DropMissingRows(const Names& data, Contents& contents);

// Gives new codes to the text columns among `data`, without the labels that no row has. With
// `together`, columns that have the same labels go on sharing their codes.
void DropUnusedLabels(const Names& data, bool together, Contents& contents);

// An array of the kept rows, with NaN for each of the others.
Array WithDroppedRows(const Array& array, const std::vector<bool>& kept);

}  // namespace gradport::client
