#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/strings/string_view.h"

namespace gradport::jobs {

// An open file or folder. Like std::filesystem and SQLite, it throws when the disk fails.
class File {
 public:
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  void Write(int64_t offset, absl::string_view bytes);
  // It stops short at the end of the file, or where the disk cannot read it.
  std::string ReadAtMost(int64_t offset, int64_t size) const;
  void Sync();
  // Takes an exclusive lock, which lasts until the file is closed or the process ends. Returns
  // false if another holds it.
  bool TryLock();

 private:
  [[noreturn]] void Fail(int error) const;

  const std::filesystem::path path_;
  const int descriptor_;
};

// Makes the names in a folder last through a loss of power.
void SyncFolder(const std::filesystem::path& folder);

// CRC-32, as in zlib.
uint32_t Checksum(absl::string_view bytes);

}  // namespace gradport::jobs
