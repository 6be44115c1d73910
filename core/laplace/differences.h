// Second derivatives by central differences of an exact gradient. A marginal has no others.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace gradport::laplace {

// Chooses a difference's stride, which is the multiple of its direction that it steps each way.
// The choice does not depend on the variables' units.
struct StrideRule {
  // The length of a step, in the standard errors that the curvature along it implies.
  double standard_errors = 0;
  // Where the curvature is weak, no variable x moves by more than this share of 1 + |x|.
  double largest_share = 0;

  // `curvature` is the second derivative along `direction`, which is not zero.
  double StrideFor(double curvature, absl::Span<const double> x,
                   absl::Span<const double> direction) const;
};

// Gives the gradient at x + stride * direction, or nothing if that point fails. Each negative
// stride is asked for right after the same positive one.
using GradientAlong = absl::FunctionRef<std::optional<std::vector<double>>(double stride)>;

// Returns the Hessian at `x` times `direction`, or nothing if the points around `x` fail however
// near they are. `curvature` is a guess at the second derivative along `direction`, or 0. If the
// measured one calls for a very different stride, the difference is taken again.
std::optional<std::vector<double>> ProductByDifferences(GradientAlong gradient_along,
                                                        absl::Span<const double> x,
                                                        absl::Span<const double> direction,
                                                        double curvature, const StrideRule& rule);

}  // namespace gradport::laplace
