#include "core/device/device.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/array.h"
#include "core/base/status.h"
#include "core/device/budget.h"
#include "core/device/program_cache.h"

namespace gradport {
namespace {

constexpr int kMaxPrograms = 512;
constexpr int64_t kProbeBytes = 256;

// Adds at most 1/64 to a large size, so that a slowly growing demand seldom allocates.
int64_t WithHeadroom(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 64);
  return RoundUp(bytes, std::max<int64_t>(step, 256));
}

// NVIDIA's driver hangs in a fill of 2 GiB or more, so the first gigabyte is copied over the rest.
absl::Status Zero(const cl::CommandQueue& queue, const cl::Buffer& buffer, int64_t bytes) {
  const int64_t chunk = std::min(bytes, int64_t{1} << 30);
  cl::Event done;
  GP_RETURN_IF_ERROR(
      ClStatus(queue.enqueueFillBuffer(buffer, cl_uchar{0}, 0, chunk, nullptr, &done),
               "clEnqueueFillBuffer"));
  for (int64_t start = chunk; start < bytes; start += chunk) {
    const int64_t size = std::min(chunk, bytes - start);
    GP_RETURN_IF_ERROR(
        ClStatus(queue.enqueueCopyBuffer(buffer, buffer, 0, start, size, nullptr, &done),
                 "clEnqueueCopyBuffer"));
  }
  return ClStatus(done.wait(), "clWaitForEvents");
}

}  // namespace

// What all shares have in common.
struct Device::Hardware {
  absl::Status CheckBufferSize(int64_t bytes) const {
    if (bytes <= info.max_buffer_bytes) return absl::OkStatus();
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%d bytes are needed in one buffer, and the largest on '%s' has %d: one array "
        "cannot exceed the device's largest buffer. Split it into several arrays, give it a "
        "smaller type such as float32, or use a device with more memory",
        bytes, info.name, info.max_buffer_bytes));
  }

  // Drivers allocate at first use, so the zeroing is also where a lack of memory shows.
  absl::StatusOr<cl::Buffer> CreateZeroed(int64_t bytes) const {
    cl_int code = CL_SUCCESS;
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &code);
    GP_RETURN_IF_ERROR(ClStatus(code, "clCreateBuffer"));
    GP_RETURN_IF_ERROR(Zero(zeroing_queue, buffer, bytes));
    return buffer;
  }

  const DeviceInfo info;
  const cl::Device device;
  const cl::Context context;
  const std::function<void()> on_loss;
  Budget budget;
  Compiler compiler;
  Turns turns;
  cl::CommandQueue zeroing_queue;
  cl::Buffer probe;  // Made first, so that a full device can still be told from a lost one.
  std::atomic<bool> lost = false;
};

struct Device::State {
  State(std::shared_ptr<Hardware> shared, Limit memory, std::function<bool()> evict)
      : hardware(std::move(shared)),
        account{memory, [this] { return pool.DropOne(); }, std::move(evict)},
        programs(hardware->compiler, kMaxPrograms) {
    hardware->budget.Open(account);
  }
  ~State() { hardware->budget.Close(account); }

  const std::shared_ptr<Hardware> hardware;
  Budget::Account account;
  ProgramCache programs;
  WorkspacePool pool;  // Last: its arenas give their bytes back to the account.
};

absl::StatusOr<std::unique_ptr<Device>> Device::Open(const DeviceOptions& options) {
  const DeviceList list = ListDevices();
  GP_ASSIGN_OR_RETURN(const int index, SelectDevice(list, options.selector, options.local_rank));
  const DeviceInfo& info = list.devices[index];
  const cl::Device& device = list.handles[index];

  cl_int code = CL_SUCCESS;
  const cl::Context context(device, nullptr, nullptr, nullptr, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateContext"));
  const Limit memory = {std::min(options.memory.most, info.memory_bytes), options.memory.flag};
  std::shared_ptr<Hardware> hardware(new Hardware{info, device, context, options.on_loss,
                                                  Budget(memory),
                                                  Compiler(context, info, options.shared)});
  hardware->zeroing_queue = cl::CommandQueue(context, device, 0, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateCommandQueue"));
  GP_ASSIGN_OR_RETURN(hardware->probe, hardware->CreateZeroed(kProbeBytes));
  return std::unique_ptr<Device>(
      new Device(std::make_unique<State>(std::move(hardware), Limit(), [] { return false; })));
}

std::unique_ptr<Device> Device::Share(Limit memory, std::function<bool()> evict) const {
  return std::unique_ptr<Device>(
      new Device(std::make_unique<State>(state_->hardware, memory, std::move(evict))));
}

Device::Device(std::unique_ptr<State> state) : state_(std::move(state)) {}
Device::~Device() = default;

const DeviceInfo& Device::info() const { return state_->hardware->info; }
const cl::Context& Device::context() const { return state_->hardware->context; }
int64_t Device::budget_bytes() const { return state_->hardware->budget.most(); }

DeviceUsage Device::usage() const {
  const auto [bytes, peak_bytes] = state_->hardware->budget.UseOf(state_->account);
  return {bytes, peak_bytes, state_->programs.programs_built(), state_->programs.programs_found()};
}

absl::StatusOr<std::shared_ptr<const DeviceBuffer>> Device::Allocate(int64_t bytes) {
  Hardware& hardware = *state_->hardware;
  GP_RETURN_IF_ERROR(hardware.CheckBufferSize(bytes));
  GP_RETURN_IF_ERROR(hardware.budget.Reserve(state_->account, bytes));
  std::shared_ptr<DeviceBuffer> memory(new DeviceBuffer{.bytes = bytes},
                                       [state = state_.get(), bytes](DeviceBuffer* memory) {
                                         delete memory;
                                         state->hardware->budget.Unreserve(state->account, bytes);
                                       });
  while (true) {
    // OpenCL has no empty buffer.
    const absl::StatusOr<cl::Buffer> buffer = hardware.CreateZeroed(std::max<int64_t>(bytes, 1));
    if (buffer.ok()) {
      memory->buffer = *buffer;
      return memory;
    }
    // Drivers have several codes for a lack of memory, and use one of them for faults too.
    if (!Responds()) return buffer.status();
    if (hardware.budget.FreeSomething()) continue;
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the device has no room for %d more bytes, though they are within the server's budget; "
        "another process may hold its memory (%s)",
        bytes, buffer.status().message()));
  }
}

absl::StatusOr<std::shared_ptr<Workspace>> Device::Borrow(int64_t arena_bytes,
                                                          int64_t staging_bytes) {
  const Hardware& hardware = *state_->hardware;
  GP_RETURN_IF_ERROR(hardware.CheckBufferSize(std::max(arena_bytes, staging_bytes)));
  std::unique_ptr<Workspace> workspace = state_->pool.Take(arena_bytes, staging_bytes);
  if (workspace->queue() == nullptr) {
    cl_int code = CL_SUCCESS;
    workspace->queue =
        cl::CommandQueue(hardware.context, hardware.device, CL_QUEUE_PROFILING_ENABLE, &code);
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
    GP_RETURN_IF_ERROR(workspace->Pin(hardware.context, std::min(size, info().max_buffer_bytes)));
  }
  return std::shared_ptr<Workspace>(workspace.release(),
                                    [state = state_.get()](Workspace* workspace) {
                                      state->pool.Return(std::unique_ptr<Workspace>(workspace));
                                    });
}

absl::StatusOr<cl::Program> Device::Build(const std::string& source, bool optimize) {
  GP_ASSIGN_OR_RETURN(const std::vector<cl::Program> programs, BuildAll({&source, 1}, optimize));
  return programs[0];
}

absl::StatusOr<std::vector<cl::Program>> Device::BuildAll(absl::Span<const std::string> sources,
                                                          bool optimize) {
  return state_->programs.Build(sources, optimize);
}

absl::StatusOr<Turns::Turn> Device::TakeTurn(Turns::Width width) {
  return state_->hardware->turns.Take(this, width);
}
int Device::calls_waiting() const { return state_->hardware->turns.waiting(); }

bool Device::Responds() {
  Hardware& hardware = *state_->hardware;
  if (!hardware.lost && Zero(hardware.zeroing_queue, hardware.probe, kProbeBytes).ok()) return true;
  if (!hardware.lost.exchange(true) && hardware.on_loss) hardware.on_loss();
  return false;
}

}  // namespace gradport
