#include "core/device/device.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/base/array.h"
#include "core/base/status.h"
#include "core/device/program_cache.h"

namespace gradport {
namespace {

constexpr int kMaxPrograms = 512;
constexpr int kMaxIdleWorkspaces = 32;

// Adds at most 1/64 to a large size, so that a slowly growing demand seldom allocates.
int64_t WithHeadroom(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 64);
  return RoundUp(bytes, std::max<int64_t>(step, 256));
}

// NVIDIA's driver hangs in a fill of 2 GiB or more, so the first gigabyte is copied over the rest.
absl::Status Zero(const cl::CommandQueue& queue, const cl::Buffer& buffer, int64_t bytes) {
  const int64_t piece = std::min(bytes, int64_t{1} << 30);
  cl::Event done;
  GP_RETURN_IF_ERROR(
      ClStatus(queue.enqueueFillBuffer(buffer, cl_uchar{0}, 0, piece, nullptr, &done),
               "clEnqueueFillBuffer"));
  for (int64_t start = piece; start < bytes; start += piece) {
    const int64_t size = std::min(piece, bytes - start);
    GP_RETURN_IF_ERROR(
        ClStatus(queue.enqueueCopyBuffer(buffer, buffer, 0, start, size, nullptr, &done),
                 "clEnqueueCopyBuffer"));
  }
  return ClStatus(done.wait(), "clWaitForEvents");
}

// A workspace with the owner of its pinned memory.
class PooledWorkspace : public Workspace {
 public:
  PooledWorkspace() = default;
  PooledWorkspace(const PooledWorkspace&) = delete;
  PooledWorkspace& operator=(const PooledWorkspace&) = delete;
  ~PooledWorkspace() { Unpin(); }

  int64_t arena_bytes() const { return arena == nullptr ? 0 : arena->bytes; }
  int64_t staging_bytes() const { return staging_bytes_; }

  // OpenCL's way to pinned memory is to map a buffer that the driver allocates on the host.
  absl::Status Pin(const cl::Context& context, int64_t bytes) {
    Unpin();
    cl_int code = CL_SUCCESS;
    pinned_ = cl::Buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &code);
    GP_RETURN_IF_ERROR(ClStatus(code, "clCreateBuffer"));
    staging = static_cast<char*>(queue.enqueueMapBuffer(
        pinned_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr, nullptr, &code));
    GP_RETURN_IF_ERROR(ClStatus(code, "clEnqueueMapBuffer"));
    staging_bytes_ = bytes;
    return absl::OkStatus();
  }

 private:
  void Unpin() {
    if (staging == nullptr) return;
    queue.enqueueUnmapMemObject(pinned_, staging);
    queue.finish();
    staging = nullptr;
    staging_bytes_ = 0;
  }

  cl::Buffer pinned_;
  int64_t staging_bytes_ = 0;
};

}  // namespace

struct Device::State {
  State(DeviceInfo info, const cl::Device& device, const cl::Context& context, int64_t budget)
      : info(std::move(info)),
        device(device),
        context(context),
        budget(budget),
        programs(context, device, kMaxPrograms) {}

  absl::Status CheckBufferSize(int64_t bytes) const {
    if (bytes <= info.max_buffer_bytes) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        absl::StrFormat("%d bytes are needed in one buffer, and the largest on '%s' has %d", bytes,
                        info.name, info.max_buffer_bytes));
  }

  // Counts `bytes` against the budget, dropping idle workspaces until they fit.
  absl::Status Reserve(int64_t bytes) {
    while (true) {
      std::unique_ptr<PooledWorkspace> dropped;  // Outlives the lock, which its arena takes.
      const std::lock_guard lock(mutex);
      if (bytes <= budget - usage.bytes) {
        usage.bytes += bytes;
        usage.peak_bytes = std::max(usage.peak_bytes, usage.bytes);
        return absl::OkStatus();
      }
      if (idle.empty() || bytes > budget) {
        return absl::ResourceExhaustedError(absl::StrFormat(
            "%d bytes of device memory are needed, and %d of the budget of %d are in use", bytes,
            usage.bytes, budget));
      }
      dropped = std::move(idle.back());
      idle.pop_back();
    }
  }

  void Unreserve(int64_t bytes) {
    const std::lock_guard lock(mutex);
    usage.bytes -= bytes;
  }

  // The smallest idle workspace that is large enough or, failing that, one to enlarge. So the pool
  // never holds more workspaces than were once in use together.
  std::unique_ptr<PooledWorkspace> TakeIdle(int64_t arena_bytes, int64_t staging_bytes) {
    const std::lock_guard lock(mutex);
    if (idle.empty()) return std::make_unique<PooledWorkspace>();
    const auto best = std::ranges::min_element(idle, {}, [&](const auto& workspace) {
      return std::tuple(workspace->arena_bytes() < arena_bytes,
                        workspace->staging_bytes() < staging_bytes,
                        std::abs(workspace->arena_bytes() - arena_bytes));
    });
    std::unique_ptr<PooledWorkspace> workspace = std::move(*best);
    idle.erase(best);
    return workspace;
  }

  void Return(std::unique_ptr<PooledWorkspace> workspace) {
    const std::lock_guard lock(mutex);
    if (idle.size() < kMaxIdleWorkspaces) idle.push_back(std::move(workspace));
  }

  const DeviceInfo info;
  const cl::Device device;
  const cl::Context context;
  const int64_t budget;
  cl::CommandQueue zeroing_queue;
  ProgramCache programs;

  std::mutex mutex;  // Guards what follows.
  DeviceUsage usage;
  std::vector<std::unique_ptr<PooledWorkspace>> idle;  // Last: its arenas call Unreserve.
};

absl::StatusOr<std::unique_ptr<Device>> Device::Open(const DeviceOptions& options) {
  if (options.memory_budget_bytes < 0) {
    return absl::InvalidArgumentError("the budget for device memory is negative");
  }
  const DeviceList list = ListDevices();
  GP_ASSIGN_OR_RETURN(const int index, SelectDevice(list, options.selector));
  const DeviceInfo& info = list.devices[index];
  const cl::Device& device = list.handles[index];

  cl_int code = CL_SUCCESS;
  const cl::Context context(device, nullptr, nullptr, nullptr, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateContext"));
  const int64_t budget = options.memory_budget_bytes == 0
                             ? info.memory_bytes
                             : std::min(options.memory_budget_bytes, info.memory_bytes);
  auto state = std::make_unique<State>(info, device, context, budget);
  state->zeroing_queue = cl::CommandQueue(context, device, 0, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateCommandQueue"));
  return std::unique_ptr<Device>(new Device(std::move(state)));
}

Device::Device(std::unique_ptr<State> state) : state_(std::move(state)) {}
Device::~Device() = default;

const DeviceInfo& Device::info() const { return state_->info; }
const cl::Context& Device::context() const { return state_->context; }
int64_t Device::budget_bytes() const { return state_->budget; }

DeviceUsage Device::usage() const {
  const std::lock_guard lock(state_->mutex);
  DeviceUsage usage = state_->usage;
  usage.programs_built = state_->programs.programs_built();
  return usage;
}

absl::StatusOr<std::shared_ptr<const DeviceBuffer>> Device::Allocate(int64_t bytes) {
  GP_RETURN_IF_ERROR(state_->CheckBufferSize(bytes));
  GP_RETURN_IF_ERROR(state_->Reserve(bytes));
  std::shared_ptr<DeviceBuffer> memory(new DeviceBuffer{.bytes = bytes},
                                       [state = state_.get(), bytes](DeviceBuffer* memory) {
                                         delete memory;
                                         state->Unreserve(bytes);
                                       });
  // OpenCL has no empty buffer.
  const int64_t size = std::max<int64_t>(bytes, 1);
  cl_int code = CL_SUCCESS;
  memory->buffer = cl::Buffer(state_->context, CL_MEM_READ_WRITE, size, nullptr, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateBuffer"));

  // Drivers allocate at first use, so this is also where a lack of memory shows.
  GP_RETURN_IF_ERROR(Zero(state_->zeroing_queue, memory->buffer, size));
  return memory;
}

absl::StatusOr<std::shared_ptr<Workspace>> Device::Borrow(int64_t arena_bytes,
                                                          int64_t staging_bytes) {
  GP_RETURN_IF_ERROR(state_->CheckBufferSize(std::max(arena_bytes, staging_bytes)));
  std::unique_ptr<PooledWorkspace> workspace = state_->TakeIdle(arena_bytes, staging_bytes);
  if (workspace->queue() == nullptr) {
    cl_int code = CL_SUCCESS;
    workspace->queue =
        cl::CommandQueue(state_->context, state_->device, CL_QUEUE_PROFILING_ENABLE, &code);
    GP_RETURN_IF_ERROR(ClStatus(code, "clCreateCommandQueue"));
  }
  if (workspace->arena == nullptr || workspace->arena_bytes() < arena_bytes) {
    workspace->arena.reset();
    auto arena = Allocate(WithHeadroom(arena_bytes));
    // The headroom must not be what is refused.
    GP_ASSIGN_OR_RETURN(workspace->arena, arena.ok() ? std::move(arena) : Allocate(arena_bytes));
  }
  if (workspace->staging == nullptr || workspace->staging_bytes() < staging_bytes) {
    const int64_t size = WithHeadroom(std::max<int64_t>(staging_bytes, 1));
    GP_RETURN_IF_ERROR(workspace->Pin(state_->context, std::min(size, info().max_buffer_bytes)));
  }
  return std::shared_ptr<PooledWorkspace>(
      workspace.release(), [state = state_.get()](PooledWorkspace* workspace) {
        state->Return(std::unique_ptr<PooledWorkspace>(workspace));
      });
}

absl::StatusOr<cl::Program> Device::Build(const std::string& source, bool optimize) {
  return state_->programs.Build(source, optimize);
}

}  // namespace gradport
