// What a container or a batch scheduler lets this process use, which drivers do not know.
#pragma once

#include <cstdint>
#include <filesystem>

namespace gradport {

// In bytes: the least limit of this process's control group and those above it, or else the
// largest number. `root` holds proc/ and sys/.
int64_t MemoryLimit(const std::filesystem::path& root = "/");

}  // namespace gradport
