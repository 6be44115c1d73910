// Prints the summary of posterior draws, as a table or as JSON.
#pragma once

#include <string>

#include "client/cli/print.h"
#include "gradport/client.h"

namespace gradport::client {

// `model` gives the elements their labels. With a formula's `reports`, the table has what those
// name and the other outputs.
std::string TabulatePosterior(const SampleResult& found, const ModelInfo& model,
                              const std::vector<FormulaReply::Report>& reports);
Json ReportPosterior(const SampleResult& found);
// The summary under R's names, in the sections of a fit's JSON.
Json ReportByFormula(const SampleSummary& summary,
                     const std::vector<FormulaReply::Report>& reports);

}  // namespace gradport::client
