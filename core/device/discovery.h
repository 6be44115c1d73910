// Which OpenCL devices this machine has, and why one may be missing.
#pragma once

#include <CL/opencl.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace gradport {

struct DeviceInfo {
  int index = 0;  // What --device N takes.
  std::string name;
  std::string vendor;
  std::string driver;
  bool gpu = false;
  int compute_units = 0;
  int64_t memory_bytes = 0;
  int64_t max_buffer_bytes = 0;
  int nvidia_capability = 0;  // 90 for compute capability 9.0; 0 where inline PTX does not work.
  bool pocl = false;
  bool integrated = false;  // It uses the host's memory, as a CPU does too.
  int64_t local_memory_bytes = 0;
  bool int64_atomics = false;
};

// PoCL compiles a kernel anew for a launch with more work-items than this along any axis.
inline constexpr int64_t kWidestPoclLaunch = 65'534;

struct DeviceProblem {
  std::string cause;
  std::string cure;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;      // Those that gradport can use.
  std::vector<cl::Device> handles;      // One for each of `devices`.
  std::vector<DeviceProblem> problems;  // Why others are missing.
};

DeviceList ListDevices();

// Returns the index of the device that `selector` names (see DeviceOptions). If there is none, the
// error lists the devices and problems that were found. If several devices suit equally well,
// `local_rank` picks among them, so that the MPI ranks of one machine get different ones.
absl::StatusOr<int> SelectDevice(const DeviceList& list, absl::string_view selector,
                                 int local_rank = 0);

}  // namespace gradport
