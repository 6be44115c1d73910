// The methods that move downhill. Each returns the best point that it reached.
#pragma once

#include "core/inference/search.h"

namespace gradport::inference {

// Runs L-BFGS in scaled variables. Its steps are cheap, and bring the point near the minimum.
Point QuasiNewton(Search& search, Point point);

enum class Pace : uint8_t {
  kBold,  // Steps are as long as the curvature allows.
  // Each variable changes by a fraction of its size. That is slow, but does not leap onto the
  // plateaus that surround the minimum of an exponential or a rational model.
  kCautious,
};

// Runs Newton's method in a trust region, until rounding hides any further gain.
Point Newton(Search& search, Point point, Pace pace);

}  // namespace gradport::inference
