#pragma once

#include <vector>

#include "core/inference/minimize.h"
#include "core/model/model.h"

namespace gradport::inference {

// Each element of a parameter with a lower or upper bound, and each row of a correlation factor.
std::vector<Bounded> BoundedVariables(const Model& model);

}  // namespace gradport::inference
