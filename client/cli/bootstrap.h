// Summarises a bootstrap from the results in its folder.
#pragma once

#include <filesystem>
#include <string>

#include "client/cli/print.h"

namespace gradport::client {

// If the folder has a bootstrap, and not just a shard of one, adds its "summary": over the fits
// that converged, each column's mean, standard deviation and percentile interval at the report's
// "level".
absl::Status AddBootstrapSummary(const std::filesystem::path& folder, Json& report);
// Empty if the report has no summary.
std::string TabulateBootstrap(const Json& report);

}  // namespace gradport::client
