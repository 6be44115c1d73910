#pragma once

#include "core/inference/objective.h"

namespace gradport::inference {

// The covariance of an estimate, with a row for each element of the flat vector.
struct Uncertainty {
  Matrix root;  // The covariance is this times its transpose.
  // Each column is a *loose* direction: one along which the covariance means nothing, such as that
  // of a variable on its bound. It is one standard error long. A quantity that moves along one has
  // no standard error.
  Matrix loose;
};

}  // namespace gradport::inference
