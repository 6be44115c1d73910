// The memory that calls work in, and the pool that keeps it between them.
#pragma once

#include <CL/opencl.hpp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"

namespace gradport {

// Device memory that counts against the budget until its last owner lets go.
struct DeviceBuffer {
  cl::Buffer buffer;
  int64_t bytes = 0;
};

// The queue and memory that one evaluation uses. No other call uses them while it is borrowed.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { Unpin(); }

  int64_t arena_bytes() const { return arena == nullptr ? 0 : arena->bytes; }
  int64_t staging_bytes() const { return staging_bytes_; }
  // Replaces `staging` with `bytes` of newly pinned host memory.
  absl::Status Pin(const cl::Context& context, int64_t bytes);

  cl::CommandQueue queue;                     // In order, with profiling.
  std::shared_ptr<const DeviceBuffer> arena;  // Holds whatever the last borrower left.
  char* staging = nullptr;                    // Pinned host memory.

 private:
  void Unpin();

  cl::Buffer pinned_;
  int64_t staging_bytes_ = 0;
};

// Thread-safe.
class WorkspacePool {
 public:
  // Returns the smallest idle workspace that is large enough. Failing that, it returns a smaller or
  // new one, which the caller must enlarge. So the pool never holds more workspaces than were once
  // in use together.
  std::unique_ptr<Workspace> Take(int64_t arena_bytes, int64_t staging_bytes);
  void Return(std::unique_ptr<Workspace> workspace);
  // Frees one idle workspace. Returns false if there is none.
  bool DropOne();

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace gradport
