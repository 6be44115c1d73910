// Finds the estimates that lie on a bound of their constraint, such as a variance of zero.
//
// On the unconstrained scale a bound lies at infinity, and the objective reaches a plateau on the
// way there. Newton's method would only creep along it. So such a variable is moved there in long
// strides, and is then *pinned*: held still while the others are optimised.
#pragma once

#include "core/inference/search.h"

namespace gradport::inference {

// Pins each bounded variable whose best value is on its bound, and may move others downhill.
// Returns true if `point` has moved or a variable was pinned.
bool PinAtBounds(Search& search, Point& point);

// If some pinned variable has a better value inside its bounds, this moves it there, frees all
// variables, and returns true.
bool FreeFromBounds(Search& search, Point& point);

// An effect with a variance of zero has correlations that mean nothing. So if some variable is
// pinned already, this pins one of `suspects` that is a correlation, at its present value. Returns
// true if there was one.
bool PinUndetermined(Search& search, const Point& point, absl::Span<const int64_t> suspects);

// Returns the pinned variables that could leave their bounds at no cost if the other variables
// followed. The data then does not determine them. `point` is a minimum, and `root` times its
// transpose is the covariance there.
std::vector<int64_t> PinnedOnARidge(Search& search, const Point& point, const Matrix& root);

// Frees all variables. A pinned one is moved exactly onto its bound if that is at minus infinity,
// and the objective is defined there. If it is at plus infinity, the solution notes that.
void UnpinOntoBounds(Search& search, Solution& solution);

}  // namespace gradport::inference
