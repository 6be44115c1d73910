// Finds the columns of text whose codes would mislead if a model used them as quantities.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/legend.h"

namespace gradport {

struct TextColumn {
  std::string array;
  std::optional<int64_t> position;  // Its column number, if `array` is a matrix.
  int64_t levels = 0;
  bool has_quantities = false;  // Some label starts with a number, as "5 mg" does.
  std::string description;      // Names the column, and shows some labels with their codes.
  std::string advice;
};

// Two kinds of column are harmless, and are left out: one with at most two labels that do not start
// with numbers, whose codes are a usual dummy variable, and one whose labels equal their codes.
std::vector<TextColumn> MisleadingColumns(const std::string& array, const Legend& legend);

}  // namespace gradport
