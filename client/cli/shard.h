#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace gradport::client {

struct Shard {
  int index = 0;
  int count = 1;

  // Where its results go. A lone shard has the whole folder.
  std::filesystem::path FolderIn(const std::filesystem::path& out) const;
};

// From "I/N" or, if that is empty, from the variables of Slurm or Kubernetes.
absl::StatusOr<Shard> ChooseShard(const std::string& flag);

}  // namespace gradport::client
