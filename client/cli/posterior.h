// The summary of posterior draws, for people and for programs.
#pragma once

#include <string>

#include "client/cli/print.h"
#include "gradport/client.h"

namespace gradport::client {

// `model` gives the elements their labels.
std::string TabulatePosterior(const SampleResult& found, const ModelInfo& model);
Json ReportPosterior(const SampleResult& found);

}  // namespace gradport::client
