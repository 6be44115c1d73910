#include "core/laplace/differences.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gradport::laplace {
namespace {

using Numbers = std::vector<double>;

// Nothing if either point fails, or if the result is not finite.
std::optional<Numbers> CentralDifference(GradientAlong gradient_along, double stride) {
  std::optional<Numbers> product = gradient_along(stride);
  if (!product) return std::nullopt;
  const std::optional<Numbers> behind = gradient_along(-stride);
  if (!behind) return std::nullopt;
  for (size_t k = 0; k < product->size(); ++k) {
    (*product)[k] = ((*product)[k] - (*behind)[k]) / (2 * stride);
    if (!std::isfinite((*product)[k])) return std::nullopt;
  }
  return product;
}

}  // namespace

double StrideRule::StrideFor(double curvature, absl::Span<const double> x,
                             absl::Span<const double> direction) const {
  double share = 0;
  for (size_t k = 0; k < x.size(); ++k)
    share = std::max(share, std::abs(direction[k]) / (1 + std::abs(x[k])));
  return std::min(standard_errors / std::sqrt(std::abs(curvature)), largest_share / share);
}

std::optional<Numbers> ProductByDifferences(GradientAlong gradient_along,
                                            absl::Span<const double> x,
                                            absl::Span<const double> direction, double curvature,
                                            const StrideRule& rule) {
  constexpr int kMostTries = 8;
  constexpr double kSlack = 30;  // A stride within this ratio of the wanted one is good enough.
  // A stride that is far too long can overstate the curvature by any amount, as on an exponential.
  constexpr double kMostShrinkage = 1000;
  if (std::ranges::all_of(direction, [](double d) { return d == 0; })) return Numbers(x.size());

  double wanted = rule.StrideFor(curvature, x, direction);
  std::optional<Numbers> product;
  for (int tries = 0; tries < kMostTries; ++tries) {
    // The stride is a power of two, so that 0.7 times `direction` visits other points than
    // `direction` does. Comparing the two products then shows their error.
    const double stride = std::exp2(std::round(std::log2(wanted)));
    if (std::optional<Numbers> found = CentralDifference(gradient_along, stride)) {
      product = std::move(found);
      curvature = std::inner_product(direction.begin(), direction.end(), product->begin(), 0.0);
      wanted = std::max(stride / kMostShrinkage, rule.StrideFor(curvature, x, direction));
      if (wanted < kSlack * stride && stride < kSlack * wanted) break;
    } else if (product) {
      break;
    } else {
      wanted = stride / kMostShrinkage;
    }
  }
  return product;
}

}  // namespace gradport::laplace
