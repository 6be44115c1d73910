// A formula's fit under R's names.
#pragma once

#include <string>

#include "client/cli/coefficients.h"

namespace gradport::client {

// Adds a key for each section of the formula's reports.
void AddFormulaResults(const FitResult& fit, const FormulaReply& formula, Json& report);

// The coefficients, and then the deviations of groups with their correlations, as lme4 has them.
// Last come the outputs that the user has asked for.
std::string TabulateFormula(const FitResult& fit, const ModelInfo& model,
                            const FormulaReply& formula, const std::vector<std::string>& outputs);

}  // namespace gradport::client
