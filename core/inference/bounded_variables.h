// Tells the optimiser where a model's constraints put bounds in the flat vector.
#pragma once

#include "core/inference/minimize.h"
#include "core/model/model.h"

namespace gradport::inference {

// There is a run for each element of a parameter with a lower or upper bound, and for each row of a
// <cholesky_corr> matrix.
Bounds BoundsOf(const Model& model);

}  // namespace gradport::inference
