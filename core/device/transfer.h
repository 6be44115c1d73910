// Moves an array between the host's order and the device's layout, a chunk at a time.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/device/device_array.h"

namespace gradport {

// Offsets and sizes count bytes of the array as the host sees it. They are whole elements, and a
// size is at most chunk_bytes(). Not thread-safe.
class Transfer {
 public:
  static absl::StatusOr<Transfer> Create(Device& device, const DeviceArray& array, Order order);

  // Host memory for one chunk.
  char* chunk() const { return workspace_->staging; }
  int64_t chunk_bytes() const { return chunk_bytes_; }

  absl::Status Write(int64_t offset, int64_t size);  // From chunk() to the array.
  absl::Status Read(int64_t offset, int64_t size);   // From the array to chunk().

 private:
  Transfer(DeviceArray array, Order order) : array_(std::move(array)), order_(order) {}

  // Copies between the arena, where a chunk lies in the host's order, and the array.
  absl::Status Repack(int64_t offset, int64_t size, bool to_array);

  DeviceArray array_;
  Order order_;
  int64_t chunk_bytes_ = 0;
  std::shared_ptr<Workspace> workspace_;
  cl::Kernel repack_;  // Null when the host's order is the device's.
};

}  // namespace gradport
