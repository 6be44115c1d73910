// Finds the eigenvalues of a Hessian, including the small ones that its matrix loses to rounding.
#pragma once

#include <cmath>
#include <optional>

#include "core/inference/search.h"

namespace gradport::inference {

struct Spectrum {
  Vector values;  // A value is exactly zero if it could not be told from rounding.
  Matrix vectors;
};

// The smallest eigenvalue that counts, as a share of the largest. Below it, columns of the data
// agree in all but their last three digits, and count as collinear.
inline double LeastCurvature(const Search& search) { return std::pow(2048 * search.epsilon(), 2); }

// Decomposes `hessian`, the Hessian at `x`, in variables that have been divided by `scales`.
// Returns nothing if it is not finite.
//
// A regression's Hessian X'X has the square of the condition number of X, and so its weakest
// curvatures drown in the rounding of its entries. A product X'(Xv) along a weak direction v
// cancels inside each row instead, before anything is squared. So those directions are measured
// again.
std::optional<Spectrum> MeasureSpectrum(Search& search, const Vector& x, const Matrix& hessian,
                                        const Vector& scales);

}  // namespace gradport::inference
