// Preloaded into a server, it makes the disk misbehave in the way that the file FAULT_FILE names:
//   nospace   No file can grow.
//   frozen    No file can change, as on a full disk that copies on write.
//   quota     The same, with the error of a quota. The disk still seems to have room.
//   stall     Writes past 1 MiB of a job's array wait until the file changes, and make
//             FAULT_FILE.stalled.
// It covers the calls with which the server and SQLite write, and the test for room before a build.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

namespace {

std::string Fault() {
  std::string fault;
  std::ifstream(std::getenv("FAULT_FILE")) >> fault;
  return fault;
}

// The errno value for a write that ends at `end`, or 0.
int Refusal(int file, off_t end) {
  const std::string fault = Fault();
  struct stat status = {};
  fstat(file, &status);
  if (fault == "frozen" || (fault == "nospace" && end > status.st_size)) return ENOSPC;
  return fault == "quota" ? EDQUOT : 0;
}

bool IsArray(int file) {
  const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file));
  return path.parent_path().filename() == "arrays";
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  const off_t end = offset + static_cast<off_t>(size);
  while (end > 1 << 20 && Fault() == "stall" && IsArray(file)) {
    std::ofstream(std::string(std::getenv("FAULT_FILE")) + ".stalled").close();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  const int error = Refusal(file, end);
  if (error == 0) return REAL(pwrite64)(file, bytes, size, offset);
  errno = error;
  return -1;
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return pwrite64(file, bytes, size, offset);
}

int posix_fallocate(int file, off_t offset, off_t size) {
  const int error = Refusal(file, offset + size);
  return error == 0 ? REAL(posix_fallocate)(file, offset, size) : error;
}
