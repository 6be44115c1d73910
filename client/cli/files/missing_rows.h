// Leaves out the rows of a table that have a missing value.
#pragma once

#include <vector>

#include "client/cli/files/contents.h"

namespace gradport::client {

// Drops rows from those arrays in `data` that have the longest first axis. A shorter array may have
// a row for each group, so it stays whole. Returns whether each row is kept. A column of integers
// or bools that NaN had made floating gets its type back. Resident arrays stay whole.
std::vector<bool> DropMissingRows(const Names& data, Contents& contents);

// Gives new codes to the text columns among `data`, without the labels that no row has. With
// `together`, columns that have the same labels go on sharing their codes.
void DropUnusedLabels(const Names& data, bool together, Contents& contents);

// `array` has the kept rows. Returns it with a row of NaN for each dropped row.
Array WithDroppedRows(const Array& array, const std::vector<bool>& kept);

}  // namespace gradport::client
