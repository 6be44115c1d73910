// Keeps the OpenCL drivers' caches of compiled programs in the server's state folder.
#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace gradport {

// Points the drivers' caches into `folder`. Call it before any thread starts or any driver loads.
// If one of PoCL's programs is damaged it deletes them all, since PoCL would end the process on
// loading it.
absl::Status KeepProgramsIn(const std::filesystem::path& folder);

// Records checksums of PoCL's programs, with which KeepProgramsIn detects damage at the next start.
void SealPrograms(const std::filesystem::path& folder);

}  // namespace gradport
