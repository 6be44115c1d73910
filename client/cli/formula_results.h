// A formula's fit under R's names.
#pragma once

#include <string>

#include "client/cli/coefficients.h"

namespace gradport::client {

// Puts R's names of coefficients in place of the model's own, in the message and the warnings.
void NameCoefficients(const FormulaReply& formula, FitResult& fit);

// Adds a key for each section of the formula's reports.
void AddFormulaResults(const FitResult& fit, const FormulaReply& formula, Json& report);

// The coefficients, and then the deviations of groups with their correlations, as lme4 has them.
// Last come the outputs that the user has asked for.
std::string TabulateFormula(const FitResult& fit, const ModelInfo& model,
                            const FormulaReply& formula, const std::vector<std::string>& outputs);

}  // namespace gradport::client
