// Names for the columns of a job's results, and a bootstrap's intervals.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "client/cli/call.h"
#include "gradport/jobs.h"

namespace gradport::client {

// Adds "names" and "output_names" to a job's report. What a formula reports gets R's names.
void AddColumnNames(const Job& job, const std::optional<FormulaReply>& formula, Json& report);

// If the folder has a bootstrap, and not just a shard of one, adds its "summary": over the fits
// that converged, each column's mean, standard deviation and percentile interval at the report's
// "level".
absl::Status AddBootstrapSummary(const std::filesystem::path& folder, Json& report);
// Empty if the report has no summary.
std::string TabulateBootstrap(const Json& report);

}  // namespace gradport::client
