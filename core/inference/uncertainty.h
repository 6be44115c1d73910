#pragma once

#include "core/inference/objective.h"

namespace gradport::inference {

// Of a point of the flat vector.
struct Uncertainty {
  Matrix root;  // The covariance is this times its transpose.
  // Each column is a direction in which the covariance means nothing, one standard error long.
  // Whatever moves along one has no standard error.
  Matrix loose;
};

}  // namespace gradport::inference
