// Decides which share of a job's items this process of `gradport batch` runs. It is unrelated to
// --shard-rows.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace gradport::client {

struct Shard {
  int index = 0;
  int count = 1;

  // Returns the folder of its results. That is `out` itself if there is one shard.
  std::filesystem::path FolderIn(const std::filesystem::path& out) const;
};

// Reads "I/N" or, if `flag` is empty, the environment variables of Slurm or Kubernetes.
absl::StatusOr<Shard> ChooseShard(const std::string& flag);

}  // namespace gradport::client
