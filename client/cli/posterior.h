// The summary of posterior draws, for people and for programs.
#pragma once

#include <string>

#include "client/cli/print.h"
#include "gradport/client.h"

namespace gradport::client {

// `model` gives the elements their labels.
std::string TabulatePosterior(const SampleResult& found, const ModelInfo& model);
Json ReportPosterior(const SampleResult& found);
// The priors, and the summary under R's names, in the sections of a fit's JSON.
Json ReportByFormula(const SampleSummary& summary, const FormulaReply& formula);

}  // namespace gradport::client
