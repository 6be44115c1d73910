// Posterior draws in CmdStan's CSV format, which ArviZ and R's packages read.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "gradport/sampling.h"

namespace gradport::client {

// Writes chain_1.csv and so on. `folder` exists.
absl::Status WriteStanCsv(const SampleResult& found, const SampleRequest& request,
                          const std::filesystem::path& folder);

}  // namespace gradport::client
