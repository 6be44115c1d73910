// Decides what kind of point a descent has ended at.
//
// A small gradient proves nothing: it also vanishes on the way to infinity. So a point counts as
// a minimum only if the value is seen to rise around it as its Hessian says it should.
#pragma once

#include "core/inference/search.h"

namespace gradport::inference {

// A change in value of this many times the noise is beyond doubt.
inline constexpr double kVisible = 256;

// Whether the value keeps falling or levels off far beyond `point`, either along `heading` or away
// from the origin.
bool Escapes(Search& search, const Point& point, const Vector& heading);

// Returns the outcome at `point`, with its uncertainty. It leaves the solution's counts at zero.
Solution Judge(Search& search, Point point);

}  // namespace gradport::inference
