// Shows a formula's results under R's names.
#pragma once

#include <string>

#include "client/cli/coefficients.h"

namespace gradport::client {

// Returns a name that tells the element at `position` from those of other sections: "age",
// "sd(clinic:age)", "sigma". It is empty for an element that is not shown.
std::string ReportedName(const FormulaReply::Report& report, int64_t position);

// Adds a key for each section of the formula's reports.
void AddFormulaResults(const FitResult& fit, const FormulaReply& formula, Json& report);

// Prints the coefficients, the groups' standard deviations and correlations as lme4 does, and the
// `outputs` that the user has asked for.
std::string TabulateFormula(const FitResult& fit, const ModelInfo& model,
                            const FormulaReply& formula, const std::vector<std::string>& outputs);

}  // namespace gradport::client
