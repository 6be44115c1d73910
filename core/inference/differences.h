// Second derivatives from exact gradients, for an objective that has no others.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/inference/objective.h"

namespace gradport::inference {

// The Hessian at `x` times `direction`, by a central difference over about a thousandth of a
// standard error, whatever the variables' units. `curvatures` is the diagonal of an earlier
// Hessian, or empty; a good one saves a second try. NaN if the points around `x` fail.
Vector ProductByDifferences(absl::FunctionRef<Point(const Vector&)> at, const Vector& x,
                            const Vector& direction, const Vector& curvatures);

// Whether `hessian`, which was measured at `x - change`, holds at `x` to a relative `tolerance`.
// It may call `times`, for one product of the Hessian at `x`.
bool StillHolds(const Matrix& hessian, const Vector& x, const Vector& change, double tolerance,
                absl::FunctionRef<Vector(const Vector&)> times);

}  // namespace gradport::inference
