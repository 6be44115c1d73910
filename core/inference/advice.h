// Puts the outcome of a fit in words, with what the user can do about it.
#pragma once

#include <string>
#include <vector>

#include "core/inference/element_names.h"
#include "core/inference/minimize.h"
#include "core/model/model.h"

namespace gradport::inference {

// Returns the fit's message, which names the parameters at fault. `minimize` says whether the
// target was to be minimised.
std::string DescribeOutcome(Model& model, const GivenNames& given, const Solution& solution,
                            bool minimize);

// Returns the warnings, which even a fit that converged may have.
std::vector<std::string> FitWarnings(Model& model, const GivenNames& given,
                                     const Solution& solution);

}  // namespace gradport::inference
