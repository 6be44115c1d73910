#pragma once

#include <filesystem>
#include <utility>

#include "absl/functional/function_ref.h"

namespace gradport::jobs {

// A file that only takes up room. On a full disk it is deleted, to make room for changes that must
// still work, such as deleting a job.
class Ballast {
 public:
  explicit Ballast(std::filesystem::path file) : file_(std::move(file)) {}

  // Writes the file again, as far as the disk has room.
  void Fill();
  // Runs `change`. If the disk refuses that, it deletes the file and tries once more.
  void SpendIfNeeded(absl::FunctionRef<void()> change);

 private:
  const std::filesystem::path file_;
};

}  // namespace gradport::jobs
