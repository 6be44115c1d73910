// The drivers' compiled programs, in the state folder.
#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace gradport {

// Call this before any thread starts or driver loads. It drops PoCL's programs if any is damaged,
// since PoCL would end the process on meeting it.
absl::Status KeepProgramsIn(const std::filesystem::path& folder);

// Notes what the programs hold now, for the next start.
void SealPrograms(const std::filesystem::path& folder);

}  // namespace gradport
