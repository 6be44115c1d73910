#include "server/jobs/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace gradport::jobs {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) Fail(errno);
}

File::~File() { close(descriptor_); }

void File::Write(int64_t offset, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (written < 0) Fail(errno);
    bytes.remove_prefix(written);
    offset += written;
  }
}

std::string File::Read(int64_t offset, int64_t size) const {
  std::string bytes(size, '\0');
  for (int64_t done = 0; done < size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], size - done, offset + done));
    if (count <= 0) Fail(count == 0 ? ENODATA : errno);
    done += count;
  }
  return bytes;
}

absl::Status File::ReadInPieces(int64_t size,
                                absl::FunctionRef<absl::Status(absl::string_view)> consume) const {
  constexpr int64_t kPieceBytes = 1 << 20;
  for (int64_t offset = 0; offset == 0 || offset < size; offset += kPieceBytes) {
    GP_RETURN_IF_ERROR(consume(Read(offset, std::min(kPieceBytes, size - offset))));
  }
  return absl::OkStatus();
}

void File::Sync() {
  if (fsync(descriptor_) != 0) Fail(errno);
}

bool File::TryLock() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) Fail(errno);
  return false;
}

void File::Fail(int error) const {
  throw std::system_error(error, std::generic_category(), path_.string());
}

void SyncFolder(const std::filesystem::path& folder) { File(folder, O_RDONLY).Sync(); }

absl::Status WithDisk(absl::FunctionRef<absl::Status()> action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    const auto* system = dynamic_cast<const std::system_error*>(&error);
    const bool lost =
        system && (system->code().value() == ENOENT || system->code().value() == ENODATA);
    return {lost ? absl::StatusCode::kDataLoss : absl::StatusCode::kResourceExhausted,
            absl::StrCat("the state folder: ", error.what())};
  }
}

}  // namespace gradport::jobs
