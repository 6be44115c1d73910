#include "core/device/workspace.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/status.h"
#include "core/device/cl_status.h"

namespace gradport {

// OpenCL's way to pinned memory is to map a buffer that the driver allocates on the host.
absl::Status Workspace::Pin(const cl::Context& context, int64_t bytes) {
  Unpin();
  cl_int code = CL_SUCCESS;
  pinned_ = cl::Buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateBuffer"));
  staging = static_cast<char*>(queue.enqueueMapBuffer(pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                                      0, bytes, nullptr, nullptr, &code));
  GP_RETURN_IF_ERROR(ClStatus(code, "clEnqueueMapBuffer"));
  staging_bytes_ = bytes;
  return absl::OkStatus();
}

void Workspace::Unpin() {
  if (staging == nullptr) return;
  queue.enqueueUnmapMemObject(pinned_, staging);
  queue.finish();
  staging = nullptr;
  staging_bytes_ = 0;
}

std::unique_ptr<Workspace> WorkspacePool::Take(int64_t arena_bytes, int64_t staging_bytes) {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Workspace>();
  const auto best = std::ranges::min_element(idle_, {}, [&](const auto& workspace) {
    return std::tuple(workspace->arena_bytes() < arena_bytes,
                      workspace->staging_bytes() < staging_bytes,
                      std::abs(workspace->arena_bytes() - arena_bytes));
  });
  std::unique_ptr<Workspace> workspace = std::move(*best);
  idle_.erase(best);
  return workspace;
}

void WorkspacePool::Return(std::unique_ptr<Workspace> workspace) {
  constexpr size_t kMaxIdle = 32;
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMaxIdle) idle_.push_back(std::move(workspace));
}

bool WorkspacePool::DropOne() {
  std::unique_ptr<Workspace> dropped;  // Outlives the lock, since a driver may be slow to free it.
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return false;
  dropped = std::move(idle_.back());
  idle_.pop_back();
  return true;
}

}  // namespace gradport
