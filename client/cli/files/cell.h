// Classifies and parses the text of one CSV cell.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace gradport::client {

using Traits = uint32_t;

struct Cell {
  enum Trait : Traits {
    kMissing = 1 << 0,
    kStandIn = 1 << 1,  // Such as ".": missing in a numeric column, and a label in a text one.
    kBool = 1 << 2,
    kInteger = 1 << 3,
    kHugeInteger = 1 << 4,  // Beyond int64.
    kReal = 1 << 5,
    kFormatted = 1 << 6,  // A formatted number, such as 1,234.5 or 12%.
    kFormulaError = 1 << 7,
    kText = 1 << 8,
    kLabel = 1 << 9,  // Text that its column has a code for.
    kNotUtf8 = 1 << 10,
    kNumber = kInteger | kHugeInteger | kReal,

    // A number may have these too. A decimal mark is *sure* if it cannot be a thousands separator,
    // as the one in 1,234 can.
    kPoint = 1 << 11,
    kComma = 1 << 12,
    kSurePoint = 1 << 13,
    kSureComma = 1 << 14,
    kPadded = 1 << 15,   // As in 007.
    kRounded = 1 << 16,  // A whole number that `real` does not hold exactly.
  };

  Traits traits = kText;
  int whole_digits = 0;
  int64_t integer = 0;
  double real = 0;

  bool Is(Traits any) const { return (traits & any) != 0; }
};

// `text` has no spaces around it. Both a point and a comma are taken as a decimal mark.
Cell ParseCell(absl::string_view text);
bool MeansMissing(absl::string_view text);

}  // namespace gradport::client
