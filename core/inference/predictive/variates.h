// Exact draws from the basic families. The standard library's differ between its versions.
// Each is NaN if an argument is outside its domain.
#pragma once

#include "core/inference/predictive/random.h"

namespace gradport::inference {

// Of rate 1. As a logarithm, since a draw of a small shape may round to 0.
double DrawLogGamma(Random& random, double shape);
double DrawGamma(Random& random, double shape);
double DrawBeta(Random& random, double alpha, double beta);
double DrawBinomial(Random& random, double trials, double chance);
double DrawPoisson(Random& random, double mean);
// From -pi to pi, about 0.
double DrawVonMises(Random& random, double kappa);

}  // namespace gradport::inference
