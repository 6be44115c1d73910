// Copies and examines tiles on the device.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/tile.h"

namespace gradport {

// The program is built when it is first needed. Every call leaves the queue idle. Not thread-safe.
class TileKernels {
 public:
  // The words that Survey keeps before its slots.
  static constexpr int kRangeWords = 2;

  static absl::StatusOr<TileKernels> Create(Device& device, int64_t arena_bytes = 0,
                                            int64_t staging_bytes = 0);

  Device& device() const { return *device_; }
  const Workspace& workspace() const { return *workspace_; }

  absl::Status Write(const DeviceBuffer& memory, int64_t offset, int64_t size, const void* from);
  absl::Status Read(const DeviceBuffer& memory, int64_t offset, int64_t size, void* to);

  // Copies the elements that both sides have. Each must fit its target's encoding, and a target of
  // bits must hold zeros where they go.
  absl::Status Copy(absl::Span<const Tile> sources, absl::Span<const Tile> targets);

  // Adds to `findings`, which are 32-bit words that start as zeros. After kRangeWords comes a slot
  // for each of the array's columns, or just one. It gets the bit of each Encoding that would
  // change some element. With one slot, the first words are INT32_MAX - lowest and highest -
  // INT32_MIN.
  absl::Status Survey(const Tile& tile, const DeviceBuffer& findings, bool by_column);

  // target[p, s, ...] = source[rows[p, s], ...], for arrays of one form and packing.
  absl::Status Take(const DeviceArray& source, const DeviceBuffer& rows, const DeviceArray& target);

 private:
  TileKernels(Device& device, std::shared_ptr<Workspace> workspace)
      : device_(&device), workspace_(std::move(workspace)) {}

  absl::Status CopyTile(const Tile& source, const Tile& target);
  template <typename... Arguments>
  absl::Status Launch(const char* name, int64_t work_items, const Arguments&... arguments);

  Device* device_;
  std::shared_ptr<Workspace> workspace_;
  cl::Program program_;
  std::shared_ptr<const DeviceBuffer> pairs_;  // The columns of the last copy that listed them.
};

}  // namespace gradport
