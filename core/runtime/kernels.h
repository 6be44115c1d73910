// A program built for a device, with its kernels ready to start.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/codegen/program.h"
#include "core/device/device.h"

namespace gradport {

class Kernels {
 public:
  // Every Parameter of the launches has its bits.
  static absl::StatusOr<std::unique_ptr<Kernels>> Build(Device& device, const Program& program,
                                                        bool guarded);

  // Thread-safe. `buffers` has the memory of each resident buffer of the plan, by number. If
  // `events` is not null, it gains one for each kernel.
  absl::Status Enqueue(const Workspace& workspace, absl::Span<const DeviceBuffer* const> buffers,
                       std::vector<cl::Event>* events);

 private:
  struct Entry {
    cl::Kernel kernel;
    cl::NDRange global, local;
    std::vector<int> resident;
    std::shared_ptr<const DeviceBuffer> more_parameters;
  };

  std::mutex mutex_;  // A kernel's arguments are shared state until it is enqueued.
  std::vector<Entry> entries_;
};

}  // namespace gradport
