// Turns the exceptions that File, std::filesystem and SQLite throw into statuses.
#pragma once

#include <filesystem>
#include <stdexcept>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace gradport::jobs {

// Thrown when stored content is not what was written.
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whether content is damaged or missing, so that trying again cannot help.
bool IsLoss(const std::runtime_error& error);

// Runs `action`, and catches what storage throws. A loss becomes DATA_LOSS. Any other failure may
// be temporary, and becomes RESOURCE_EXHAUSTED. Messages name the disk by `folder`.
absl::Status WithDisk(const std::filesystem::path& folder,
                      absl::FunctionRef<absl::Status()> action);

// OpenCL drivers keep their programs in the state folder too, and report a full disk in their own
// words. These two tell whether that is the likely cause of a driver's error.
bool IsNearlyFull(const std::filesystem::path& folder);
bool QuotesLackOfRoom(const absl::Status& status);

}  // namespace gradport::jobs
