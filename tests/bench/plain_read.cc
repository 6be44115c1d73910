// Times one plain read of a buffer: the least that a pass over so many bytes can take.
//
// usage: bench_read BYTES [DEVICE]. Prints JSON.
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <vector>

#include "absl/strings/numbers.h"
#include "core/base/array.h"
#include "core/base/status.h"
#include "core/device/device.h"
#include "tests/bench/median.h"

namespace gradport {
namespace {

// A GPU's neighbouring threads take neighbouring vectors. A CPU's take a stretch each.
constexpr const char* kSource = R"cl(
kernel void fill(global uint16* words) { words[get_global_id(0)] = 1; }

kernel void interleaved(global const uint4* words, long bytes, global uint* sums) {
  uint4 sum = 0;
  for (long i = get_global_id(0); i < bytes / 16; i += get_global_size(0)) sum += words[i];
  sums[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}

kernel void stretches(global const uint16* words, long bytes, global uint* sums) {
  const long item = get_global_id(0), items = get_global_size(0), count = bytes / 64;
  uint16 sum = 0;
  for (long i = count * item / items; i < count * (item + 1) / items; ++i) sum += words[i];
  const uint4 four = sum.lo.lo + sum.lo.hi + sum.hi.lo + sum.hi.hi;
  sums[item] = four.x + four.y + four.z + four.w;
}
)cl";

// Sums a buffer of ones, and checks from the sum that all were read.
absl::StatusOr<double> TimeLaunches(Device& device, cl::Kernel& kernel, const DeviceBuffer& ones,
                                    int64_t groups, int64_t group_size) {
  const int64_t items = groups * group_size;
  GP_ASSIGN_OR_RETURN(const auto workspace, device.Borrow(items * sizeof(cl_uint), 0));
  GP_RETURN_IF_ERROR(ClStatus(kernel.setArg(0, ones.buffer), "clSetKernelArg"));
  GP_RETURN_IF_ERROR(ClStatus(kernel.setArg(1, cl_long{ones.bytes}), "clSetKernelArg"));
  GP_RETURN_IF_ERROR(ClStatus(kernel.setArg(2, workspace->arena->buffer), "clSetKernelArg"));

  std::vector<double> seconds(device.info().gpu ? 31 : 5);
  for (double& launch : seconds) {
    cl::Event event;
    GP_RETURN_IF_ERROR(ClStatus(workspace->queue.enqueueNDRangeKernel(kernel, cl::NullRange, items,
                                                                      group_size, nullptr, &event),
                                "clEnqueueNDRangeKernel"));
    GP_RETURN_IF_ERROR(ClStatus(event.wait(), "clWaitForEvents"));
    launch = 1e-9 * static_cast<double>(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                                        event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
  }

  std::vector<cl_uint> sums(items);
  GP_RETURN_IF_ERROR(
      ClStatus(workspace->queue.enqueueReadBuffer(workspace->arena->buffer, CL_TRUE, 0,
                                                  items * sizeof(cl_uint), sums.data()),
               "clEnqueueReadBuffer"));
  if (std::accumulate(sums.begin(), sums.end(), int64_t{0}) != ones.bytes / sizeof(cl_uint)) {
    return absl::InternalError("the kernel did not read every byte once");
  }
  return Median(seconds);
}

// By the device's clock, with the best of several numbers of groups.
absl::StatusOr<double> TimePlainRead(Device& device, int64_t bytes) {
  GP_ASSIGN_OR_RETURN(const auto ones, device.Allocate(RoundUp(bytes, 64)));
  GP_ASSIGN_OR_RETURN(const cl::Program program, device.Build(kSource));
  cl::CommandQueue queue(device.context());
  cl::KernelFunctor<cl::Buffer>(program, "fill")({queue, cl::NDRange(ones->bytes / 64)},
                                                 ones->buffer);
  GP_RETURN_IF_ERROR(ClStatus(queue.finish(), "clFinish"));

  const DeviceInfo& info = device.info();
  cl::Kernel kernel(program, info.gpu ? "interleaved" : "stretches");
  double best = std::numeric_limits<double>::infinity();
  for (const int groups_per_unit : {8, 16, 64}) {
    GP_ASSIGN_OR_RETURN(const double seconds,
                        TimeLaunches(device, kernel, *ones, info.compute_units * groups_per_unit,
                                     info.gpu ? 256 : 1));
    best = std::min(best, seconds);
  }
  return best;
}

absl::Status Run(const std::vector<std::string>& arguments) {
  int64_t bytes = 0;
  if (arguments.empty() || !absl::SimpleAtoi(arguments[0], &bytes) || bytes <= 0) {
    return absl::InvalidArgumentError("usage: bench_read BYTES [DEVICE]");
  }
  GP_ASSIGN_OR_RETURN(const auto device,
                      Device::Open({.selector = arguments.size() > 1 ? arguments[1] : ""}));
  GP_ASSIGN_OR_RETURN(const double seconds, TimePlainRead(*device, bytes));
  const DeviceInfo& info = device->info();
  std::cout << nlohmann::json{
      {"name", info.name}, {"driver", info.driver}, {"gpu", info.gpu}, {"ms", 1e3 * seconds}};
  return absl::OkStatus();
}

}  // namespace
}  // namespace gradport

int main(int argc, char** argv) {
  const absl::Status status = gradport::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
