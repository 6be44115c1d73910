#include "server/jobs/ballast.h"

#include <fcntl.h>

#include <string>

#include "server/jobs/disk.h"
#include "server/jobs/file.h"

namespace gradport::jobs {

void Ballast::Fill() {
  constexpr size_t kBytes = 2 << 20;
  std::error_code ignored;
  if (std::filesystem::file_size(file_, ignored) == kBytes) return;
  WithDisk(file_, [&] {
    File(file_, O_WRONLY | O_CREAT).Write(0, std::string(kBytes, '\0'));
    return absl::OkStatus();
  }).IgnoreError();
}

void Ballast::SpendIfNeeded(absl::FunctionRef<void()> change) {
  try {
    change();
  } catch (const std::runtime_error&) {
    std::filesystem::remove(file_);
    change();
  }
}

}  // namespace gradport::jobs
