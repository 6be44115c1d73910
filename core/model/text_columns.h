// The columns of text whose codes would mislead if a model took them for quantities.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/legend.h"

namespace gradport {

struct TextColumn {
  std::string array;
  std::optional<int64_t> position;  // Among the columns of a matrix.
  int64_t levels = 0;
  bool has_quantities = false;  // Some label starts with a number, as "5 mg" does.
  std::string description;      // Names the column, and shows some labels with their codes.
  std::string advice;
};

// Leaves out two ordinary labels, which make a fair 0 and 1, and labels that equal their codes.
std::vector<TextColumn> MisleadingColumns(const std::string& array, const Legend& legend);

}  // namespace gradport
