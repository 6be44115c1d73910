#include "core/runtime/executable.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <mutex>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/codegen/program.h"
#include "core/device/array_copies.h"
#include "core/graph/error.h"
#include "core/plan/arena.h"
#include "core/runtime/explain.h"
#include "core/runtime/kernels.h"
#include "core/runtime/prepare.h"
#include "core/runtime/ranks.h"

namespace gradport {
namespace {

using Role = Buffer::Role;

// Where an argument or result lies.
struct Slot {
  ArrayType type;
  bool resident = false;
  int buffer = -1;  // Negative for an argument that nothing reads.
  int64_t offset = 0;
};

// NVIDIA's other cards have the instruction, but run it no faster than plain arithmetic.
bool HasTensorCores(const DeviceInfo& device) {
  constexpr int kForComputing[] = {80, 90, 100};
  return absl::c_linear_search(kForComputing, device.nvidia_capability);
}

DeviceFacts FactsOf(const DeviceInfo& device, const PlanOptions& options) {
  return {.gpu = device.gpu,
          .gpu_schedule =
              options.schedule == Schedule::kAuto ? device.gpu : options.schedule == Schedule::kGpu,
          .compute_units = device.compute_units,
          .nvidia_capability = device.nvidia_capability,
          .tensor_cores = HasTensorCores(device) || options.imitate_tensor_cores,
          .scatter = options.scatter,
          .launched_idly = device.pocl,
          .local_bytes = device.local_memory_bytes,
          .int64_atomics = device.int64_atomics};
}

// Kernels trust these types, so a mismatch would read out of bounds.
absl::Status CheckType(absl::string_view what, const ArrayType& given, const ArrayType& expected) {
  if (given == expected) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " is ", ToString(given), ", not ", ToString(expected)));
}

template <typename T>
bool HasNanAs(absl::string_view bytes) {
  const Eigen::Map<const Eigen::ArrayX<T>> values(reinterpret_cast<const T*>(bytes.data()),
                                                  bytes.size() / sizeof(T));
  return std::isnan(values.abs().sum());  // Unlike hasNaN, this is vectorised.
}

absl::Status ReadTimes(const std::vector<Kernels::Started>& started, RunTimes& times) {
  times = {};
  for (const auto& [launch, event] : started) {
    cl_ulong start = 0, end = 0;
    GP_RETURN_IF_ERROR(ClStatus(event.getProfilingInfo(CL_PROFILING_COMMAND_START, &start),
                                "clGetEventProfilingInfo"));
    GP_RETURN_IF_ERROR(ClStatus(event.getProfilingInfo(CL_PROFILING_COMMAND_END, &end),
                                "clGetEventProfilingInfo"));
    const double seconds = 1e-9 * static_cast<double>(end - start);
    times.each_kernel.resize(launch + 1);
    times.each_kernel[launch] += seconds;
    times.kernel_seconds += seconds;
  }
  return absl::OkStatus();
}

struct State {
  Device& device;
  Program program;
  ArenaLayout arena;
  Explanation explanation;
  std::vector<Slot> arguments, results;
  std::vector<DeviceArrayPtr> fixed;  // By buffer; null for those that are not data or literals.

  // Plain and guarded.
  std::array<std::timed_mutex, 2> building;
  std::array<std::unique_ptr<Kernels>, 2> kernels;

  absl::Status Bind(const Plan& plan, const Prepared& prepared) {
    for (const auto& [value, resident] : prepared.signature.arguments)
      arguments.push_back({value.type(), resident});
    results.resize(prepared.signature.results.size());
    fixed.resize(plan.buffers.size());
    for (int number = 0; number < plan.buffers.size(); ++number) {
      const Buffer& buffer = plan.buffers[number];
      if (buffer.role == Role::kArgument || buffer.role == Role::kResult) {
        (buffer.role == Role::kArgument ? arguments : results)[buffer.port] = {
            buffer.type, buffer.resident, number, buffer.offset};
      } else if (buffer.role == Role::kLiteral) {
        GP_ASSIGN_OR_RETURN(fixed[number], Upload(device, buffer.node->as<LiteralInfo>()->view()));
      } else if (buffer.role == Role::kData) {
        const std::string& name = buffer.node->as<InputInfo>().name;
        const auto array = prepared.data.find(name);
        if (array == prepared.data.end())
          return absl::InvalidArgumentError(absl::StrCat("no data is given for ", name));
        GP_RETURN_IF_ERROR(CheckType(name, array->second->type, buffer.node.type()));
        fixed[number] = array->second;
      }
    }
    for (Launch& launch : program.launches) {
      for (KernelParameter& parameter : launch.parameters) {
        if (parameter.offset_of >= 0) parameter.bits = plan.buffers[parameter.offset_of].offset;
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Kernels*> KernelsFor(bool guarded) {
    GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(building[guarded]));
    std::unique_ptr<Kernels>& built = kernels[guarded];
    if (built == nullptr) {
      GP_ASSIGN_OR_RETURN(built, Kernels::Build(device, program, guarded));
    }
    return built.get();
  }

  // Puts host arguments in the staging area, and resident ones in `buffers`.
  absl::Status PlaceArguments(absl::Span<const Argument> given, char* staging,
                              std::vector<const DeviceBuffer*>& buffers) const {
    if (given.size() != arguments.size())
      return absl::InvalidArgumentError("the number of arguments is wrong");
    for (size_t k = 0; k < given.size(); ++k) {
      const Slot& slot = arguments[k];
      const auto* host = std::get_if<HostView>(&given[k]);
      const auto* resident = std::get_if<DeviceArrayPtr>(&given[k]);
      GP_RETURN_IF_ERROR(CheckType("an argument", TypeOf(given[k]), slot.type));
      if (slot.resident != (host == nullptr) ||
          (host != nullptr && host->bytes.size() != slot.type.bytes())) {
        return absl::InvalidArgumentError("an argument does not match the signature");
      }
      if (host == nullptr && (*resident)->shards != nullptr) return ShardedArgument();
      if (slot.buffer < 0) continue;
      if (host != nullptr) {
        // Not ranges::copy, which GCC 12 does a byte at a time.
        host->bytes.copy(staging + slot.offset, host->bytes.size());
      } else {
        // The kernels serve any array of this type, so they cannot know its form.
        GP_ASSIGN_OR_RETURN(const DeviceArrayPtr plain,
                            Widened(device, *resident, Keep::kWithArray));
        buffers[slot.buffer] = plain->memory.get();
      }
    }
    return absl::OkStatus();
  }

  absl::Status Execute(Kernels& built, const Workspace& workspace,
                       absl::Span<const DeviceBuffer* const> buffers, RunTimes* times) {
    using Clock = std::chrono::steady_clock;
    std::vector<Kernels::Started> started;
    for (Slicer::Slice slice; !slice.last;) {
      slice = built.slicer().From(slice.end);
      if (slice.begin != Slicer::Position()) InterruptScope::StandAside();
      const bool leaves_room = slice.wide_seconds < Slicer::kSeconds / 5;
      GP_ASSIGN_OR_RETURN(const Turns::Turn turn,
                          device.TakeTurn(leaves_room ? Turns::kShared : Turns::kAlone));
      const Clock::time_point began = Clock::now();
      GP_RETURN_IF_ERROR(
          RunSlice(built, slice, workspace, buffers, times != nullptr ? &started : nullptr));
      built.slicer().Took(slice, std::chrono::duration<double>(Clock::now() - began).count());
    }
    return times != nullptr ? ReadTimes(started, *times) : absl::OkStatus();
  }

  // The first has one transfer up, and the last one down. The queue is idle afterwards.
  absl::Status RunSlice(Kernels& built, const Slicer::Slice& slice, const Workspace& workspace,
                        absl::Span<const DeviceBuffer* const> buffers,
                        std::vector<Kernels::Started>* started) const {
    const cl::CommandQueue& queue = workspace.queue;
    const cl::Buffer& memory = workspace.arena->buffer;
    absl::Status status;
    if (slice.begin == Slicer::Position() && arena.arguments_end > 0) {
      status = ClStatus(
          queue.enqueueWriteBuffer(memory, CL_FALSE, 0, arena.arguments_end, workspace.staging),
          "clEnqueueWriteBuffer");
    }
    if (status.ok()) status = built.Enqueue(slice, workspace, buffers, started);
    const bool reads = status.ok() && slice.last && arena.results_end > arena.arguments_end;
    if (reads) {
      status = ClStatus(queue.enqueueReadBuffer(memory, CL_TRUE, arena.arguments_end,
                                                arena.results_end - arena.arguments_end,
                                                workspace.staging + arena.arguments_end),
                        "clEnqueueReadBuffer");
    }
    if (!reads || !status.ok()) status.Update(ClStatus(queue.finish(), "clFinish"));
    return status;
  }

  bool ResultsHaveNan(const char* staging) const {
    return std::ranges::any_of(results, [&](const Slot& slot) {
      return HasNan(slot.type.dtype,
                    {staging + slot.offset, static_cast<size_t>(slot.type.bytes())});
    });
  }
};

class OnOneDevice final : public Executable {
 public:
  explicit OnOneDevice(std::unique_ptr<State> state) : state_(std::move(state)) {}

  bool has_plain_form() const final {
    return state_->program.has_chains && std::ranges::none_of(state_->results, &Slot::resident);
  }
  const Explanation& explanation() const final { return state_->explanation; }

 private:
  absl::StatusOr<std::vector<Result>> RunWith(Guard guard, absl::Span<const Argument> arguments,
                                              RunTimes* times) const final;

  const std::unique_ptr<State> state_;
};

absl::StatusOr<std::vector<Result>> OnOneDevice::RunWith(Guard guard,
                                                         absl::Span<const Argument> arguments,
                                                         RunTimes* times) const {
  State& state = *state_;
  const bool guarded = has_plain_form() ? guard == Guard::kGuarded : state.program.has_chains;

  // The long waits come first, so that they hold no arena.
  GP_ASSIGN_OR_RETURN(Kernels * kernels, state.KernelsFor(guarded));
  InterruptScope::StandAside();
  GP_ASSIGN_OR_RETURN(const auto workspace,
                      state.device.Borrow(state.arena.bytes, state.arena.results_end));
  std::vector<const DeviceBuffer*> buffers;
  buffers.reserve(state.fixed.size());
  for (const DeviceArrayPtr& array : state.fixed)
    buffers.push_back(array ? array->memory.get() : nullptr);
  GP_RETURN_IF_ERROR(state.PlaceArguments(arguments, workspace->staging, buffers));

  std::vector<Result> results(state.results.size());
  for (size_t k = 0; k < results.size(); ++k) {
    if (!state.results[k].resident) continue;
    GP_ASSIGN_OR_RETURN(const DeviceArrayPtr array,
                        AllocateArray(state.device, state.results[k].type));
    buffers[state.results[k].buffer] = array->memory.get();
    results[k] = array;
  }
  GP_RETURN_IF_ERROR(state.Execute(*kernels, *workspace, buffers, times));
  if (guard == Guard::kAsNeeded && has_plain_form() && state.ResultsHaveNan(workspace->staging)) {
    GP_ASSIGN_OR_RETURN(kernels, state.KernelsFor(true));
    GP_RETURN_IF_ERROR(state.Execute(*kernels, *workspace, buffers, times));
  }

  for (size_t k = 0; k < results.size(); ++k) {
    const Slot& slot = state.results[k];
    if (slot.resident) continue;
    results[k] =
        HostArray{slot.type, std::string(workspace->staging + slot.offset, slot.type.bytes())};
  }
  return results;
}

}  // namespace

std::vector<Value> ValuesOf(absl::Span<const Signature::Port> ports) {
  std::vector<Value> values;
  values.reserve(ports.size());
  for (const Signature::Port& port : ports) values.push_back(port.value);
  return values;
}

bool HasNan(DType dtype, absl::string_view bytes) {
  if (dtype == DType::kFloat32) return HasNanAs<float>(bytes);
  return dtype == DType::kFloat64 && HasNanAs<double>(bytes);
}

absl::StatusOr<std::unique_ptr<Executable>> Executable::Compile(Device& device,
                                                                const Signature& signature,
                                                                const DataArrays& data,
                                                                const PlanOptions& options) {
  const DeviceFacts facts = FactsOf(device.info(), options);
  return Catching([&] {
    const Prepared prepared = Prepare(device, signature, data, options, facts);
    Plan plan = MakePlan(prepared.signature, facts, prepared.storage);
    std::unique_ptr<State> state(
        new State{.device = device, .program = Generate(plan, ScheduleKernels(plan))});
    state->arena = LayOutArena(plan);
    state->explanation = Explain(prepared, plan, state->program, state->arena.bytes);
    ThrowIfError(state->Bind(plan, prepared));
    return std::unique_ptr<Executable>(std::make_unique<OnOneDevice>(std::move(state)));
  });
}

absl::StatusOr<std::vector<HostArray>> RunFixed(const Executable& executable) {
  GP_ASSIGN_OR_RETURN(std::vector<Result> results, executable.Run({}));
  std::vector<HostArray> arrays;
  arrays.reserve(results.size());
  for (Result& result : results) arrays.push_back(std::get<HostArray>(std::move(result)));
  return arrays;
}

absl::StatusOr<std::vector<HostArray>> EvaluateFixed(Device& device, absl::Span<const Value> values,
                                                     const DataArrays& data,
                                                     const PlanOptions& options) {
  Signature signature;
  for (Value value : values) signature.results.push_back({value});
  GP_ASSIGN_OR_RETURN(const auto executable, Executable::Compile(device, signature, data, options));
  return RunFixed(*executable);
}

}  // namespace gradport
