#include "core/runtime/kernels.h"

#include <algorithm>
#include <limits>

#include "core/base/status.h"
#include "core/device/device_array.h"

namespace gradport {
namespace {

constexpr cl_uint kArenaArguments = 2;

// Below what a card for computing does, so that a first slice errs on the short side.
double WorkPerSecond(const DeviceInfo& device) {
  return device.compute_units * (device.gpu ? 2e10 : 2e9);
}

}  // namespace

Kernels::Kernels(const Program& program, const DeviceInfo& device)
    : widest_launch_(device.pocl ? kWidestPoclLaunch : std::numeric_limits<int64_t>::max()),
      slicer_(program.launches, WorkPerSecond(device)) {}

absl::StatusOr<std::unique_ptr<Kernels>> Kernels::Build(Device& device, const Program& program,
                                                        bool guarded) {
  std::unique_ptr<Kernels> kernels(new Kernels(program, device.info()));
  std::vector<std::string> sources(program.parts.size());
  for (size_t k = 0; k < sources.size(); ++k) sources[k] = program.SourceOf(k, guarded);
  GP_ASSIGN_OR_RETURN(const std::vector<cl::Program> parts,
                      device.BuildAll(sources, program.optimize));
  for (const Launch& launch : program.launches) {
    cl_int code = CL_SUCCESS;
    Entry entry{cl::Kernel(parts[launch.part], launch.name.c_str(), &code), launch.groups,
                launch.group_size, launch.together, launch.resident};
    GP_RETURN_IF_ERROR(ClStatus(code, "clCreateKernel"));
    cl_uint argument = 1 + kArenaArguments + launch.resident.size();
    const size_t direct = std::min(launch.parameters.size(), kMaxDirectParameters);
    for (size_t k = 0; k < direct; ++k) {
      GP_RETURN_IF_ERROR(ClStatus(
          entry.kernel.setArg(argument++, cl_long{launch.parameters[k].bits}), "clSetKernelArg"));
    }
    if (direct < launch.parameters.size()) {
      HostArray more = HostArray::Zeros(
          {DType::kInt64, {static_cast<int64_t>(launch.parameters.size() - direct)}});
      std::ranges::transform(absl::MakeConstSpan(launch.parameters).subspan(direct),
                             more.mutable_elements<int64_t>().begin(), &KernelParameter::bits);
      GP_ASSIGN_OR_RETURN(const DeviceArrayPtr uploaded, Upload(device, more.view()));
      entry.more_parameters = uploaded->memory;
      GP_RETURN_IF_ERROR(
          ClStatus(entry.kernel.setArg(argument, uploaded->memory->buffer), "clSetKernelArg"));
    }
    kernels->entries_.push_back(std::move(entry));
  }
  return kernels;
}

absl::Status Kernels::Enqueue(const Slicer::Slice& slice, const Workspace& workspace,
                              absl::Span<const DeviceBuffer* const> buffers,
                              std::vector<Started>* started) {
  const std::lock_guard lock(mutex_);
  for (Slicer::Position at = slice.begin; at < slice.end;) {
    Entry& entry = entries_[at.launch];
    GP_RETURN_IF_ERROR(ClStatus(entry.kernel.setArg(0, cl_long{at.group}), "clSetKernelArg"));
    for (cl_uint k = 0; k < kArenaArguments + entry.resident.size(); ++k) {
      const DeviceBuffer& memory =
          k < kArenaArguments ? *workspace.arena : *buffers[entry.resident[k - kArenaArguments]];
      GP_RETURN_IF_ERROR(ClStatus(entry.kernel.setArg(1 + k, memory.buffer), "clSetKernelArg"));
    }
    const int64_t groups_left = slice.GroupsFrom(at, entry.groups);
    const int64_t groups = std::min({groups_left, widest_launch_ / entry.group_size,
                                     entry.together - at.group % entry.together});
    if (started != nullptr) started->push_back({at.launch});
    GP_RETURN_IF_ERROR(ClStatus(
        workspace.queue.enqueueNDRangeKernel(entry.kernel, cl::NullRange,
                                             cl::NDRange(groups * entry.group_size),
                                             cl::NDRange(entry.group_size), nullptr,
                                             started != nullptr ? &started->back().event : nullptr),
        "clEnqueueNDRangeKernel"));
    at.group += groups;
    if (groups == groups_left) at = {at.launch + 1};
  }
  return absl::OkStatus();
}

}  // namespace gradport
