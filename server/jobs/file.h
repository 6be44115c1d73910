#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace gradport::jobs {

// An open file or folder. Like std::filesystem and SQLite, it throws when the disk fails.
class File {
 public:
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  void Write(int64_t offset, absl::string_view bytes);
  std::string Read(int64_t offset, int64_t size) const;
  // Hands over the first `size` bytes, in at least one piece.
  absl::Status ReadInPieces(int64_t size,
                            absl::FunctionRef<absl::Status(absl::string_view)> consume) const;
  void Sync();
  // Until it is closed, or the process ends.
  bool TryLock();

 private:
  [[noreturn]] void Fail(int error) const;

  const std::filesystem::path path_;
  const int descriptor_;
};

// Makes the names in a folder last through a loss of power.
void SyncFolder(const std::filesystem::path& folder);

// Turns what storage throws into DATA_LOSS for a file that is missing or short. Anything else may
// pass, and is RESOURCE_EXHAUSTED.
absl::Status WithDisk(absl::FunctionRef<absl::Status()> action);

}  // namespace gradport::jobs
