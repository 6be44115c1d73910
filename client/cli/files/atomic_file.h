// Writes a file so that a crash never leaves half of it under its name.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace gradport::client {

// Writes under a temporary name. Commit syncs the file, and gives it its own name.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Commit reports any error.
  AtomicFile& Append(absl::string_view bytes);
  absl::Status Commit();
  // As Commit, but returns ALREADY_EXISTS in place of replacing a file.
  absl::Status CommitAsFirst();

 private:
  absl::Status Publish(int (*name_it)(const char*, const char*));

  const std::filesystem::path path_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
  int error_ = 0;
};

}  // namespace gradport::client
