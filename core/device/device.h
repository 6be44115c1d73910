// One OpenCL device: its context, memory and programs.
#pragma once

#include <CL/opencl.hpp>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/device/cl_status.h"
#include "core/device/discovery.h"

namespace gradport {

struct DeviceOptions {
  // "gpu", "cpu" or an index. Empty takes a GPU if there is one, and otherwise the CPU.
  std::string selector;
  int64_t memory_budget_bytes = 0;  // 0 is the device's memory.
};

struct DeviceUsage {
  int64_t bytes = 0;  // Of all live buffers, pooled arenas included.
  int64_t peak_bytes = 0;
  int64_t programs_built = 0;
};

// Device memory that counts against the budget until its last owner lets go.
struct DeviceBuffer {
  cl::Buffer buffer;
  int64_t bytes = 0;
};

// What one evaluation works with. Nobody else uses it meanwhile.
struct Workspace {
  cl::CommandQueue queue;                     // In order, with profiling.
  std::shared_ptr<const DeviceBuffer> arena;  // Holds whatever the last borrower left.
  char* staging = nullptr;                    // Pinned host memory.
};

// Thread-safe. Outlives its buffers and workspaces.
class Device {
 public:
  static absl::StatusOr<std::unique_ptr<Device>> Open(const DeviceOptions& options);
  ~Device();

  const DeviceInfo& info() const;
  const cl::Context& context() const;
  int64_t budget_bytes() const;
  DeviceUsage usage() const;

  // Zeroed memory that really exists. RESOURCE_EXHAUSTED names the limit in the way.
  absl::StatusOr<std::shared_ptr<const DeviceBuffer>> Allocate(int64_t bytes);

  // A workspace of at least these sizes, which returns to the pool when dropped. Its queue must be
  // idle by then. In the steady state this allocates no device memory.
  absl::StatusOr<std::shared_ptr<Workspace>> Borrow(int64_t arena_bytes, int64_t staging_bytes);

  // Builds OpenCL C 1.2, or finds the program by its source.
  absl::StatusOr<cl::Program> Build(const std::string& source, bool optimize = true);

 private:
  struct State;
  explicit Device(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace gradport
