#include "core/runtime/kernels.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/device/device_array.h"

namespace gradport {
namespace {

constexpr cl_uint kArenaArguments = 2;

}  // namespace

absl::StatusOr<std::unique_ptr<Kernels>> Kernels::Build(Device& device, const Program& program,
                                                        bool guarded) {
  auto kernels = std::make_unique<Kernels>();
  if (program.launches.empty()) return kernels;
  GP_ASSIGN_OR_RETURN(
      const cl::Program built,
      device.Build(guarded ? Guarded(program.source) : program.source, program.optimize));
  for (const Launch& launch : program.launches) {
    cl_int code = CL_SUCCESS;
    Entry entry{cl::Kernel(built, launch.name.c_str(), &code),
                cl::NDRange(launch.groups * launch.group_size), cl::NDRange(launch.group_size),
                launch.resident};
    GP_RETURN_IF_ERROR(ClStatus(code, "clCreateKernel"));
    cl_uint argument = kArenaArguments + launch.resident.size();
    const size_t direct = std::min(launch.parameters.size(), kMaxDirectParameters);
    for (size_t k = 0; k < direct; ++k) {
      GP_RETURN_IF_ERROR(ClStatus(
          entry.kernel.setArg(argument++, cl_long{launch.parameters[k].bits}), "clSetKernelArg"));
    }
    if (direct < launch.parameters.size()) {
      HostArray more = HostArray::Zeros(
          {DType::kInt64, {static_cast<int64_t>(launch.parameters.size() - direct)}});
      std::ranges::transform(absl::MakeConstSpan(launch.parameters).subspan(direct),
                             more.mutable_elements<int64_t>().begin(), &Parameter::bits);
      GP_ASSIGN_OR_RETURN(const DeviceArrayPtr uploaded, Upload(device, more.view()));
      entry.more_parameters = uploaded->memory;
      GP_RETURN_IF_ERROR(
          ClStatus(entry.kernel.setArg(argument, uploaded->memory->buffer), "clSetKernelArg"));
    }
    kernels->entries_.push_back(std::move(entry));
  }
  return kernels;
}

absl::Status Kernels::Enqueue(const Workspace& workspace,
                              absl::Span<const DeviceBuffer* const> buffers,
                              std::vector<cl::Event>* events) {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    for (cl_uint k = 0; k < kArenaArguments + entry.resident.size(); ++k) {
      const DeviceBuffer& memory =
          k < kArenaArguments ? *workspace.arena : *buffers[entry.resident[k - kArenaArguments]];
      GP_RETURN_IF_ERROR(ClStatus(entry.kernel.setArg(k, memory.buffer), "clSetKernelArg"));
    }
    cl::Event* event = events != nullptr ? &events->emplace_back() : nullptr;
    GP_RETURN_IF_ERROR(
        ClStatus(workspace.queue.enqueueNDRangeKernel(entry.kernel, cl::NullRange, entry.global,
                                                      entry.local, nullptr, event),
                 "clEnqueueNDRangeKernel"));
  }
  return absl::OkStatus();
}

}  // namespace gradport
