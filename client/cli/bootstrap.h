// Summarises a bootstrap from the results in its folder.
#pragma once

#include <filesystem>
#include <string>

#include "client/cli/print.h"

namespace gradport::client {

// Adds the key "summary" if the folder has a whole bootstrap, and not just a shard. It has each
// column's mean, standard deviation and percentile interval at the report's "level", over the fits
// that converged.
absl::Status AddBootstrapSummary(const std::filesystem::path& folder, Json& report);
// Returns an empty text if the report has no summary.
std::string TabulateBootstrap(const Json& report);

}  // namespace gradport::client
