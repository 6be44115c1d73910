// A program built for a device, with its kernels ready to start.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "core/codegen/program.h"
#include "core/device/device.h"
#include "core/runtime/slicer.h"

namespace gradport {

class Kernels {
 public:
  // An enqueued run of work-groups of one launch, with the event that times it.
  struct Started {
    size_t launch = 0;
    cl::Event event;
  };

  // The `bits` of every KernelParameter in `program` must have been set.
  static absl::StatusOr<std::unique_ptr<Kernels>> Build(Device& device, const Program& program,
                                                        bool guarded);

  Slicer& slicer() { return slicer_; }

  // Enqueues the work-groups of `slice`. `buffers` has the memory of each resident buffer of the
  // plan, by number. If `started` is not null, it receives an entry for each enqueued run.
  // Thread-safe.
  absl::Status Enqueue(const Slicer::Slice& slice, const Workspace& workspace,
                       absl::Span<const DeviceBuffer* const> buffers,
                       std::vector<Started>* started);

 private:
  struct Entry {
    cl::Kernel kernel;
    int64_t groups, group_size, together;
    std::vector<int> resident;
    std::shared_ptr<const DeviceBuffer> more_parameters;
  };

  Kernels(const Program& program, const DeviceInfo& device);

  const int64_t widest_launch_;  // In work-items.
  Slicer slicer_;
  std::mutex mutex_;  // A kernel's arguments are shared state until it is enqueued.
  std::vector<Entry> entries_;
};

}  // namespace gradport
