#include "client/cli/files/cell.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace gradport::client {
namespace {

bool IsOneOf(absl::string_view text, std::initializer_list<absl::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(text, word); });
}

bool IsDigits(absl::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), absl::ascii_isdigit);
}

absl::string_view Unsigned(absl::string_view text) {
  return absl::StartsWith(text, "-") ? text.substr(1) : absl::StripPrefix(text, "+");
}

bool MayBeThousands(absl::string_view digits, size_t mark) {
  return mark >= 1 && mark <= 3 && digits[0] != '0' && digits.size() == mark + 4 &&
         IsDigits(digits.substr(mark + 1));
}

// Dates and ranges such as 18-24 are not: they make good labels.
bool IsFormatted(absl::string_view text) {
  if (std::any_of(text.begin(), text.end(), absl::ascii_isalpha)) return false;
  // Separators, signs and units, with the no-break spaces and the typographic minus.
  const std::string bare = absl::StrReplaceAll(text, {{",", ""},
                                                      {".", ""},
                                                      {" ", ""},
                                                      {"'", ""},
                                                      {"(", ""},
                                                      {")", ""},
                                                      {"%", ""},
                                                      {"$", ""},
                                                      {"€", ""},
                                                      {"£", ""},
                                                      {"¥", ""},
                                                      {"’", ""},
                                                      {"\u00A0", ""},
                                                      {"\u202F", ""},
                                                      {"\u2212", ""}});
  return IsDigits(absl::StripSuffix(Unsigned(bare), "-"));
}

}  // namespace

Cell ParseCell(absl::string_view text) {
  Cell cell;
  const absl::string_view digits = Unsigned(text);
  if (IsDigits(digits)) {
    if (absl::SimpleAtoi(text, &cell.integer)) {
      return {.kind = Cell::kInteger,
              .integer = cell.integer,
              .real = static_cast<double>(cell.integer)};
    }
    if (absl::SimpleAtod(text, &cell.real)) return {.kind = Cell::kHugeInteger, .real = cell.real};
  }

  const size_t mark = digits.find_first_of(".,");
  const bool marked = mark != absl::string_view::npos;
  const bool parsed = marked && digits[mark] == ','
                          ? absl::SimpleAtod(absl::StrReplaceAll(text, {{",", "."}}), &cell.real)
                          : absl::SimpleAtod(text, &cell.real);
  const bool hexadecimal = absl::StartsWithIgnoreCase(digits, "0x");
  if (parsed && !hexadecimal && !std::isnan(cell.real)) {
    return {.kind = Cell::kReal,
            .real = cell.real,
            .mark = marked ? digits[mark] : '\0',
            .may_be_thousands = marked && MayBeThousands(digits, mark)};
  }

  if (IsOneOf(text, {"", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NULL"})) {
    return {.kind = Cell::kMissing, .real = NAN};
  }
  if (IsOneOf(text, {"TRUE"})) return {.kind = Cell::kBool, .integer = 1, .real = 1};
  if (IsOneOf(text, {"FALSE"})) return {.kind = Cell::kBool};
  if (text[0] == '#' && (text.back() == '!' || text.back() == '?')) {
    return {.kind = Cell::kFormulaError};
  }
  return {.kind = IsFormatted(text) ? Cell::kFormatted : Cell::kText};
}

}  // namespace gradport::client
