#include "server/jobs/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include <system_error>
#include <utility>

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

std::string File::ReadAtMost(int64_t offset, int64_t size) const {
  std::string bytes(size, '\0');
  int64_t done = 0;
  while (done < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], size - done, offset + done));
    if (count < 0 && errno != EIO) Fail(errno);
    if (count <= 0) break;
    done += count;
  }
  bytes.resize(done);
  return bytes;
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

uint32_t Checksum(absl::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace gradport::jobs
