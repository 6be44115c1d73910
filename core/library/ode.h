// Solves differential equations, in loops. Derivatives are those of the steps that were taken.
#pragma once

#include <functional>

#include "core/library/call.h"

namespace gradport {

// dy/dt at a time and a state, in the state's type.
using RightHandSide = std::function<Value(Value t, Value y)>;

// y at `t1`. The times are scalars of y0's type. `options` may have rtol, atol, max_steps, steps.
Value SolveOde(const RightHandSide& slope, Value y0, Value t0, Value t1, const Call& options);

}  // namespace gradport
