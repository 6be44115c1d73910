// What the text of one cell means.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace gradport::client {

struct Cell {
  enum Kind : uint8_t {
    kMissing,
    kBool,
    kInteger,
    kHugeInteger,  // Beyond int64.
    kReal,
    kFormatted,  // A number dressed for the eye, such as 1,234.5 or 12%.
    kFormulaError,
    kText,
  };

  Kind kind = kText;
  int64_t integer = 0;
  double real = 0;  // For every kind up to kReal.
  char mark = 0;    // Its decimal point or comma, if it has one.
  // The mark could also be a thousands separator, as in 1,234.
  bool may_be_thousands = false;

  bool is_number() const { return kind == kInteger || kind == kHugeInteger || kind == kReal; }
};

// `text` has no spaces around it. Both a point and a comma are taken as a decimal mark.
Cell ParseCell(absl::string_view text);

}  // namespace gradport::client
