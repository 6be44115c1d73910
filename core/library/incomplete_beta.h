// The incomplete beta function, with derivatives in every argument. The tails of the beta, gamma,
// Student, binomial, Poisson and negative binomial distributions are all cases or limits of it.
#pragma once

#include "core/library/distribution.h"

namespace gradport {

// One end of a beta distribution, seen from a point x. With shapes a and b, the lower end has shape
// a and lies at the distance x, and the upper has shape b and lies at 1 - x. Only the ratio of the
// distances counts, so both may be scaled alike.
struct BetaEnd {
  Value shape;
  Value factor;  // distance / shape
  Value log_factor;
  Value reach;  // distance / (1 + shape)
  Value log_reach;
};

BetaEnd EndAt(Value shape, Value distance, Value log_distance);
// An end whose distance is its shape, which may be infinite. Slopes in a large shape do not cancel.
BetaEnd EndAtItsShape(Value shape);

// The tail on the side whose `reach` is smaller, where the continued fraction converges.
struct NearTail {
  Value is_lower;
  Value share;
  Value log_share;
  Value log_ratio;  // Of the share to the density times the end's factor, for a shape from 1/2.
};

// `log_density` is the log of x^(a - 1) (1 - x)^(b - 1) / B(a, b), over the distances' scale. Each
// distribution has its own form of it, which is accurate in its own parameters.
NearTail NearerTail(const BetaEnd& lower, const BetaEnd& upper, Value log_density);
Tails TailsBetween(const BetaEnd& lower, const BetaEnd& upper, Value log_density);

// These are in positive.cc, with their densities.
Tails GammaTails(Value y, Value shape, Value rate);
Tails InverseGammaTails(Value y, Value shape, Value scale);
Tails BetaTails(Value y, Value alpha, Value beta);

}  // namespace gradport
