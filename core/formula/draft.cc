#include "core/formula/draft.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/str_format.h"

namespace gradport::formula {

void Draft::Prior(absl::string_view left, absl::string_view distribution,
                  absl::string_view meaning) {
  if (!request.priors) return;
  script.Line(left, " ~ ", distribution);
  written.priors.push_back(absl::StrCat(Brief(meaning), " ~ ", distribution));
}

std::string Draft::Shown(absl::string_view section, const std::string& name) {
  constexpr int64_t kMaxShownBytes = 1 << 27;
  shown_bytes += std::ssize(name);
  if (shown_bytes > kMaxShownBytes)
    Refuse("the coefficients' names take more than ", kMaxShownBytes, " bytes");
  return shown.Add(absl::StrCat(section, name)).substr(section.size());
}

double Rounded(double number, double unit) {
  if (!std::isnormal(number) || !std::isnormal(number / unit)) return number;
  const double more = std::clamp(std::ceil(std::log10(std::abs(number / unit))), 0.0, 15.0);
  const std::string digits = absl::StrFormat("%.*g", 2 + static_cast<int>(more), number);
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

double RoundedMean(const Moments& moments, int64_t column) {
  const double mean = moments.means[column];
  return std::abs(mean) < moments.spread / 100 ? 0 : Rounded(mean, moments.spread);
}

}  // namespace gradport::formula
