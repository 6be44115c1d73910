// Copies and examines tiles on the device.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/tile.h"

namespace gradport {

// Launches the kernels of tile_program.h, which are built when first needed. Every method waits for
// the device to finish. Not thread-safe.
class TileKernels {
 public:
  // The number of words at the start of Survey's `findings` that hold the range.
  static constexpr int kRangeWords = 2;

  static absl::StatusOr<TileKernels> Create(Device& device, int64_t arena_bytes = 0,
                                            int64_t staging_bytes = 0);

  Device& device() const { return *device_; }
  const Workspace& workspace() const { return *workspace_; }

  absl::Status Write(const DeviceBuffer& memory, int64_t offset, int64_t size, const void* from);
  absl::Status Read(const DeviceBuffer& memory, int64_t offset, int64_t size, void* to);

  // Copies each element that lies in both a source and a target. Each must fit its target's
  // encoding, and a target of bits must hold zeros where they go.
  absl::Status Copy(absl::Span<const Tile> sources, absl::Span<const Tile> targets);

  // Examines a tile, and updates `findings`, an array of 32-bit words that starts as zeros. After
  // the first kRangeWords comes a word for each column of the array or, without `by_column`, one
  // word for all. Bit k of that word is set if Encoding k would change some element. Without
  // `by_column`, the first two words hold INT32_MAX - lowest and highest - INT32_MIN, so that both
  // can be found by an atomic maximum.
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
  // Reused by copies of listed columns, to hold each column's source and target position.
  std::shared_ptr<const DeviceBuffer> pairs_;
};

}  // namespace gradport
