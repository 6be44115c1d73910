#include "client/cli/files/cell.h"

#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace gradport::client {
namespace {

absl::string_view LeadingDigits(absl::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin());
}

std::optional<Cell> ParseNumber(absl::string_view text) {
  const absl::string_view digits = absl::StripPrefix(text, text.front() == '-' ? "-" : "+");
  const absl::string_view whole = LeadingDigits(digits);
  absl::string_view rest = digits.substr(whole.size());
  const bool point = absl::ConsumePrefix(&rest, ".");
  const bool comma = !point && absl::ConsumePrefix(&rest, ",");
  Cell cell = {.traits = Cell::kReal, .whole_digits = static_cast<int>(whole.size())};
  const bool is_whole = !whole.empty() && rest.find_first_not_of('0') == absl::string_view::npos;
  const bool fits =
      is_whole && absl::SimpleAtoi(text.substr(0, whole.end() - text.begin()), &cell.integer);
  if (is_whole && !point && !comma) cell.traits = fits ? Cell::kInteger : Cell::kHugeInteger;
  if (cell.Is(Cell::kInteger)) {
    cell.real = static_cast<double>(cell.integer);
  } else if (!absl::SimpleAtod(comma ? absl::StrReplaceAll(text, {{",", "."}}) : text,
                               &cell.real) ||
             std::isnan(cell.real) || absl::StartsWithIgnoreCase(digits, "0x")) {
    return std::nullopt;
  }

  const bool sure = whole.empty() || whole.size() > 3 || whole[0] == '0' || rest.size() != 3 ||
                    LeadingDigits(rest) != rest;
  const bool exact = fits && cell.real < 0x1p63 && static_cast<int64_t>(cell.real) == cell.integer;
  if (point) cell.traits |= Cell::kPoint | (sure ? Cell::kSurePoint : Cell::kPoint);
  if (comma) cell.traits |= Cell::kComma | (sure ? Cell::kSureComma : Cell::kComma);
  if (whole.size() > 1 && whole[0] == '0') cell.traits |= Cell::kPadded;
  if (is_whole && !exact) cell.traits |= Cell::kRounded;
  return cell;
}

}  // namespace

bool MeansMissing(absl::string_view text) {
  constexpr absl::string_view kWords[] = {"", "NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NULL"};
  return std::ranges::any_of(kWords, [&](auto word) { return absl::EqualsIgnoreCase(text, word); });
}

Cell ParseCell(absl::string_view text) {
  // Digits amid separators, signs and units, with the no-break spaces and the typographic minus.
  // Dates and ranges such as 18-24 do not match: they make good labels.
  static const RE2 kFormatted(
      absl::StrReplaceAll(R"(_[+-]?(_\d)+_-?_)", {{"_", "[,. '()%$€£¥’\u00A0\u202F\u2212]*"}}));
  if (text.empty()) return {.traits = Cell::kMissing, .real = NAN};
  if (const std::optional<Cell> number = ParseNumber(text)) return *number;
  if (MeansMissing(text)) return {.traits = Cell::kMissing, .real = NAN};
  if (text == ".") return {.traits = Cell::kStandIn, .real = NAN};
  if (absl::EqualsIgnoreCase(text, "TRUE")) return {.traits = Cell::kBool, .integer = 1, .real = 1};
  if (absl::EqualsIgnoreCase(text, "FALSE")) return {.traits = Cell::kBool};
  if (!utf8::is_valid(text.begin(), text.end())) return {Cell::kText | Cell::kNotUtf8};
  if (text[0] == '#' && absl::StrContains("!?", text.back())) return {Cell::kFormulaError};
  return {RE2::FullMatch({text.data(), text.size()}, kFormatted) ? Cell::kFormatted : Cell::kText};
}

}  // namespace gradport::client
