// Whether a folder's .npy files are still the ones that its report describes.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "client/cli/print.h"

namespace gradport::client {

// Puts the CRC-32 of each result's file in the report.
absl::Status AddChecksums(const std::filesystem::path& folder, Json& report);

// DATA_LOSS for a file that is missing or damaged. Reports of the first release have no checksums,
// so there a block of zeros, which may be true, gives UNKNOWN.
absl::Status CheckResults(const std::filesystem::path& folder, const Json& report);

}  // namespace gradport::client
