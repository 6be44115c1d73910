// Exact draws from the basic families of distributions. The C++ library's are not used, because
// they differ between its versions. Each function returns NaN if an argument is outside its domain.
#pragma once

#include "core/inference/predictive/random.h"

namespace gradport::inference {

// Returns the logarithm of a gamma with rate 1. With a small shape, the draw itself may round to 0.
double DrawLogGamma(Random& random, double shape);
double DrawGamma(Random& random, double shape);
double DrawBeta(Random& random, double alpha, double beta);
double DrawBinomial(Random& random, double trials, double chance);
double DrawPoisson(Random& random, double mean);
// The result lies between -pi and pi, and its mean is 0.
double DrawVonMises(Random& random, double kappa);

}  // namespace gradport::inference
