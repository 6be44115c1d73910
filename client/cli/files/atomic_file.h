#pragma once

#include <cstdio>
#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace gradport::client {

// A file that takes its name only once it is whole and on disk.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Errors wait for Commit.
  AtomicFile& Append(absl::string_view bytes);
  absl::Status Commit();
  // ALREADY_EXISTS if someone else has taken the name.
  absl::Status CommitAsFirst();

 private:
  absl::Status Publish(int (*name_it)(const char*, const char*));

  const std::filesystem::path path_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
  int error_ = 0;
};

}  // namespace gradport::client
