// Finds the estimates that lie on a bound of their constraint, such as a variance of zero.
//
// On the unconstrained scale a bound is at infinity, where the value levels off. Newton's method
// would creep there, so such a variable is moved there in long strides and then *pinned*: held
// still while the others are optimised.
#pragma once

#include "core/inference/search.h"

namespace gradport::inference {

// Pins those of the search's bounded variables whose best value is on a bound, and may move others
// downhill. True if `point` has moved or a variable was pinned.
bool PinAtBounds(Search& search, Point& point);

// If some pinned variable has a better value inside its bounds, moves it there, frees all, and
// returns true.
bool FreeFromBounds(Search& search, Point& point);

// With a variance of zero, the correlations of that effect mean nothing. So if some variable is
// pinned, this pins one of `suspects` that is in a radial run, wherever it is. True if there was
// one.
bool PinUndetermined(Search& search, const Point& point, absl::Span<const int64_t> suspects);

// The pinned variables that could leave their bounds at no cost, if the others followed. `root` is
// that of the covariance at `point`, which is a minimum.
std::vector<int64_t> PinnedOnARidge(Search& search, const Point& point, const Matrix& root);

// Frees all variables. A pinned one is moved exactly onto its bound if that is at minus infinity,
// and the objective is defined there. If it is at plus infinity, the solution notes that.
void UnpinOntoBounds(Search& search, Solution& solution);

}  // namespace gradport::inference
