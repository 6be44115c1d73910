// One OpenCL device, or one tenant's share of it: its context, memory and programs.
#pragma once

#include <CL/opencl.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/limit.h"
#include "core/device/cl_status.h"
#include "core/device/discovery.h"
#include "core/device/turns.h"
#include "core/device/workspace.h"

namespace gradport {

struct DeviceOptions {
  // "gpu", "cpu" or an index. Empty takes a GPU if there is one, and otherwise the CPU.
  std::string selector;
  // The limit for all shares together. It is capped at the device's memory.
  Limit memory = {.flag = "--memory"};
  // Several tenants use the device. Even short programs are then built in builder processes, which
  // costs some memory but keeps one tenant's build from stopping another's kernels.
  bool shared = false;
  std::function<void()> on_loss;  // Called once if the device is lost, on the thread that notices.
  int local_rank = 0;             // See SelectDevice.
};

// What one share of the device has used.
struct DeviceUsage {
  int64_t bytes = 0;  // Of all live buffers, pooled arenas included.
  int64_t peak_bytes = 0;
  int64_t programs_built = 0;
  int64_t programs_found = 0;  // Requests that the program cache answered.
};

// Thread-safe. A Device must outlive its buffers and workspaces.
class Device {
 public:
  static absl::StatusOr<std::unique_ptr<Device>> Open(const DeviceOptions& options);
  ~Device();

  // Makes a tenant's share of this device, with its own arenas, programs and memory limit. When
  // memory is short, `evict` is called to free one idle thing, and returns false if there is none.
  // A share must not be destroyed while another share allocates.
  std::unique_ptr<Device> Share(Limit memory, std::function<bool()> evict) const;

  const DeviceInfo& info() const;
  const cl::Context& context() const;
  int64_t budget_bytes() const;
  DeviceUsage usage() const;

  // Returns zeroed memory. Drivers allocate lazily, and the zeroing makes a shortage show here and
  // not in a later kernel. A RESOURCE_EXHAUSTED error names the limit that was reached.
  absl::StatusOr<std::shared_ptr<const DeviceBuffer>> Allocate(int64_t bytes);

  // Lends a workspace of at least these sizes, which returns to the pool when it is dropped. Its
  // queue must be idle by then. Repeated calls of the same size allocate no device memory.
  absl::StatusOr<std::shared_ptr<Workspace>> Borrow(int64_t arena_bytes, int64_t staging_bytes);

  // Builds OpenCL C 1.2, or returns the cached program for the same source. PoCL makes machine code
  // only at a launch, so each kernel with a reqd_work_group_size may be launched once with dummy
  // arguments. Its first argument must be a long, and when that is negative the kernel must touch
  // no memory.
  absl::StatusOr<cl::Program> Build(const std::string& source, bool optimize = true);
  // The same for several sources, which are built side by side.
  absl::StatusOr<std::vector<cl::Program>> BuildAll(absl::Span<const std::string> sources,
                                                    bool optimize = true);

  // Waits for this share's turn on the device. Hold a turn while kernels run, but not while they
  // are built.
  absl::StatusOr<Turns::Turn> TakeTurn(Turns::Width width);
  int calls_waiting() const;  // The calls of all shares that wait for a turn.

  // Tests whether the device still works, after an error. False means that it is lost for good.
  bool Responds();

 private:
  struct Hardware;
  struct State;
  explicit Device(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace gradport
