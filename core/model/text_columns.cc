#include "core/model/text_columns.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace gradport {
namespace {

using Labels = std::vector<std::string>;

constexpr size_t kLabelsShown = 4;

// A warning must stay short, and safe to print in a terminal.
std::string Shown(absl::string_view text) {
  size_t end = std::min<size_t>(text.size(), 40);
  while (end > 0 && end < text.size() && !StartsCharacter(text[end])) --end;
  return absl::Utf8SafeCHexEscape(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

// 5 for "5 mg" and for "$5".
std::optional<double> LeadingNumber(absl::string_view label) {
  label = absl::StripLeadingAsciiWhitespace(label);
  for (const absl::string_view sign : {"+", "$", "€", "£", "¥"})
    label = absl::StripPrefix(label, sign);
  const size_t first = label.find_first_not_of("-.");
  if (first == label.npos || !absl::ascii_isdigit(label[first])) return std::nullopt;
  double number = 0;
  const auto parsed = absl::from_chars(label.data(), label.data() + label.size(), number);
  return parsed.ptr == label.data() ? std::nullopt : std::optional(number);
}

bool EqualTheirCodes(const Labels& labels) {
  double code = 0;
  return std::ranges::all_of(labels,
                             [&](const auto& label) { return LeadingNumber(label) == code++; });
}

std::string WithCodes(const Labels& labels) {
  Labels shown;
  for (size_t code = 0; code < std::min(labels.size(), kLabelsShown); ++code)
    shown.push_back(absl::StrCat("\"", Shown(labels[code]), "\" is ", code));
  if (labels.size() > kLabelsShown) shown.emplace_back("...");
  return absl::StrJoin(shown, ", ");
}

// A few stray cells, such as "." for a missing value, make text of a whole column of numbers.
std::string AdviceOn(const Labels& labels) {
  Labels strays;
  for (const std::string& label : labels) {
    if (double number = 0; absl::SimpleAtod(label, &number)) continue;
    strays.push_back(absl::StrCat("\"", Shown(label), "\""));
    if (strays.size() > kLabelsShown) break;
  }
  if (strays.empty() || strays.size() > std::min(kLabelsShown, labels.size() / 2))
    return "Supply a quantity as plain numbers; for categories, use an index or one_hot";
  return absl::StrCat("All its labels are numbers but ", absl::StrJoin(strays, ", "),
                      ": correct those cells, or make them missing values");
}

}  // namespace

std::vector<TextColumn> MisleadingColumns(const std::string& array, const Legend& legend) {
  std::vector<TextColumn> found;
  const auto consider = [&](const Labels& labels, std::optional<int64_t> position,
                            const std::string& name) {
    const bool has_quantities = std::ranges::any_of(
        labels, [](const std::string& label) { return LeadingNumber(label).has_value(); });
    if ((labels.size() <= 2 && !has_quantities) || EqualTheirCodes(labels)) return;
    found.push_back({array, position, std::ssize(labels), has_quantities,
                     absl::StrCat("column ", name, " holds text (", WithCodes(labels), ")"),
                     AdviceOn(labels)});
  };
  consider(legend.labels, std::nullopt, Shown(array));
  for (int64_t k = 0; k < std::ssize(legend.columns); ++k) {
    const auto& [name, labels] = legend.columns[k];
    if (labels.empty()) continue;
    consider(labels, k,
             absl::StrCat(name.empty() ? absl::StrCat(k) : Shown(name), " of ", Shown(array)));
  }
  return found;
}

}  // namespace gradport
