// Prints the planned loops of a plan's kernels, as `gradport explain --loops` shows them.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

// One text for each kernel. It is empty for scans and block kernels, whose algorithms are fixed.
std::vector<std::string> PrintLoops(const Plan& plan);

}  // namespace gradport
