#include "client/cli/files/atomic_file.h"

#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "client/cli/files/contents.h"

namespace gradport::client {

// Processes on several hosts may write one name at once.
AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      temporary_(absl::StrCat(path_.string(), ".", std::random_device()(), ".part")),
      file_(std::fopen(temporary_.c_str(), "wbx")),
      error_(file_ == nullptr ? errno : 0) {}

AtomicFile::~AtomicFile() {
  if (file_ == nullptr) return;
  std::fclose(file_);
  unlink(temporary_.c_str());
}

AtomicFile& AtomicFile::Append(absl::string_view bytes) {
  if (error_ == 0 && std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size())
    error_ = errno;
  return *this;
}

absl::Status AtomicFile::Commit() { return Publish(std::rename); }

absl::Status AtomicFile::CommitAsFirst() { return Publish(link); }

absl::Status AtomicFile::Publish(int (*name_it)(const char*, const char*)) {
  if (error_ == 0 && (std::fflush(file_) != 0 || fsync(fileno(file_)) != 0 ||
                      name_it(temporary_.c_str(), path_.c_str()) != 0)) {
    error_ = errno;
  }
  return absl::ErrnoToStatus(error_, Printable(path_.string()));
}

}  // namespace gradport::client
