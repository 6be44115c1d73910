// Checks that a folder's .npy files are still the ones that its report describes.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "client/cli/print.h"

namespace gradport::client {

// Puts the CRC-32 of each result's file in the report.
absl::Status AddChecksums(const std::filesystem::path& folder, Json& report);

// Returns DATA_LOSS for a file that is missing or damaged. The first release wrote no checksums. In
// its folders a long run of zero bytes gives UNKNOWN, since it may be damage or real zeros.
absl::Status CheckResults(const std::filesystem::path& folder, const Json& report);

}  // namespace gradport::client
