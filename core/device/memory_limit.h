// Finds the memory limit that a container or a batch scheduler sets, which OpenCL drivers ignore.
#pragma once

#include <cstdint>
#include <filesystem>

namespace gradport {

// Returns the smallest limit, in bytes, of this process's control group and its ancestors. Without
// any limit it returns the largest int64. `root` is the folder that holds proc/ and sys/.
int64_t MemoryLimit(const std::filesystem::path& root = "/");

}  // namespace gradport
