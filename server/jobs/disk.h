// What failures of storage mean. Files, std::filesystem and SQLite all throw them.
#pragma once

#include <filesystem>
#include <stdexcept>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace gradport::jobs {

// Stored content is not what was written.
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whether content is damaged or missing, so that trying again cannot help.
bool IsLoss(const std::runtime_error& error);

// Turns what storage throws into DATA_LOSS for a loss. Anything else may pass, and is
// RESOURCE_EXHAUSTED. `folder` is any on the disk, and names it.
absl::Status WithDisk(const std::filesystem::path& folder,
                      absl::FunctionRef<absl::Status()> action);

// Drivers keep their programs in the state folder too, and fail in their own words. These two
// tell when room is the likely cause.
bool IsNearlyFull(const std::filesystem::path& folder);
bool QuotesLackOfRoom(const absl::Status& status);

}  // namespace gradport::jobs
