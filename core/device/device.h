// One OpenCL device, or one user's share of it: its context, memory and programs.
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
  Limit memory = {.flag = "--memory"};  // Of all shares. At most the device's own.
  bool shared = false;  // Worth some memory, so that one caller's build stops no other's kernels.
  std::function<void()> on_loss;  // Called once, by the thread that notices.
  int local_rank = 0;             // See SelectDevice.
};

// Of one share.
struct DeviceUsage {
  int64_t bytes = 0;  // Of all live buffers, pooled arenas included.
  int64_t peak_bytes = 0;
  int64_t programs_built = 0;
  int64_t programs_found = 0;  // In the cache.
};

// Thread-safe. Outlives its buffers and workspaces.
class Device {
 public:
  static absl::StatusOr<std::unique_ptr<Device>> Open(const DeviceOptions& options);
  ~Device();

  // Another user's view of this device, with arenas, programs and a budget of its own. When memory
  // is short, `evict` is asked to let go of one idle thing, and returns false if there is none.
  // A share may be destroyed only while no other allocates.
  std::unique_ptr<Device> Share(Limit memory, std::function<bool()> evict) const;

  const DeviceInfo& info() const;
  const cl::Context& context() const;
  int64_t budget_bytes() const;
  DeviceUsage usage() const;

  // Zeroed memory that really exists. RESOURCE_EXHAUSTED names the limit in the way.
  absl::StatusOr<std::shared_ptr<const DeviceBuffer>> Allocate(int64_t bytes);

  // A workspace of at least these sizes, which returns to the pool when dropped. Its queue must be
  // idle by then. In the steady state this allocates no device memory.
  absl::StatusOr<std::shared_ptr<Workspace>> Borrow(int64_t arena_bytes, int64_t staging_bytes);

  // Builds OpenCL C 1.2, or finds the program by its source. A kernel with a reqd_work_group_size
  // is launched once on trial. Its first argument must be a long, and when that is negative the
  // kernel must touch no memory.
  absl::StatusOr<cl::Program> Build(const std::string& source, bool optimize = true);
  // The same for several sources, which are built side by side.
  absl::StatusOr<std::vector<cl::Program>> BuildAll(absl::Span<const std::string> sources,
                                                    bool optimize = true);

  // Hold one while kernels run, and not while they are built.
  absl::StatusOr<Turns::Turn> TakeTurn(Turns::Width width);
  int calls_waiting() const;  // For a turn, in all shares.

  // Tells, after an error, whether only that call failed. If not, the device is lost for good.
  bool Responds();

 private:
  struct Hardware;
  struct State;
  explicit Device(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace gradport
