// The outcome of a fit in words, with what the user can do about it.
#pragma once

#include <string>
#include <vector>

#include "core/inference/element_names.h"
#include "core/inference/minimize.h"
#include "core/model/model.h"

namespace gradport::inference {

// It names the parameters at fault. `minimize` says which way the target was to go.
std::string DescribeOutcome(Model& model, const GivenNames& given, const Solution& solution,
                            bool minimize);

// What the user should know, whatever the outcome.
std::vector<std::string> FitWarnings(Model& model, const GivenNames& given,
                                     const Solution& solution);

}  // namespace gradport::inference
