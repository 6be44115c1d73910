#pragma once

#include <filesystem>
#include <utility>

#include "absl/functional/function_ref.h"

namespace gradport::jobs {

// A file that holds room for the changes that must work on a full disk, such as deleting a job.
class Ballast {
 public:
  explicit Ballast(std::filesystem::path file) : file_(std::move(file)) {}

  // Takes its room again, as far as there is any.
  void Fill();
  // If the disk refuses `change`, gives up the room and tries once more.
  void SpendIfNeeded(absl::FunctionRef<void()> change);

 private:
  const std::filesystem::path file_;
};

}  // namespace gradport::jobs
