#include "core/device/discovery.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/device/drivers.h"
#include "core/device/memory_limit.h"
#include "core/device/platforms.h"

namespace gradport {
namespace {

constexpr const char* kPoclPlatform = "Portable Computing Language";

bool HasExtension(const cl::Device& device, absl::string_view name) {
  return absl::StrContains(device.getInfo<CL_DEVICE_EXTENSIONS>(), name);
}

int NvidiaCapability(const cl::Device& device) {
  if (!HasExtension(device, "cl_nv_device_attribute_query")) return 0;
  return static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                          device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
}

DeviceInfo Describe(const cl::Platform& platform, const cl::Device& device, int index) {
  const int nvidia_capability = NvidiaCapability(device);
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  const bool integrated = unified == CL_TRUE || (type & CL_DEVICE_TYPE_CPU) != 0;
  auto memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  // The last quarter is for messages, the compiler and a private server's client.
  if (integrated) memory_bytes = std::min(memory_bytes, MemoryLimit() / 4 * 3);
  const auto stated_buffer_bytes =
      static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  return {
      .index = index,
      .name = device.getInfo<CL_DEVICE_NAME>(),
      .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
      .driver = device.getInfo<CL_DRIVER_VERSION>(),
      .gpu = (type & CL_DEVICE_TYPE_GPU) != 0,
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .memory_bytes = memory_bytes,
      // NVIDIA's driver states a quarter of the memory, but grants larger buffers.
      .max_buffer_bytes =
          nvidia_capability > 0 ? memory_bytes : std::min(memory_bytes, stated_buffer_bytes),
      .nvidia_capability = nvidia_capability,
      .pocl = platform.getInfo<CL_PLATFORM_NAME>() == kPoclPlatform,
      .integrated = integrated,
      .local_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .int64_atomics = HasExtension(device, "cl_khr_int64_base_atomics"),
  };
}

DeviceProblem EmptyPlatform(const std::string& name) {
  if (name == kPoclPlatform) {
    return {"PoCL offers no device, as happens when it cannot write its cache folder",
            "set POCL_CACHE_DIR to a writable folder"};
  }
  return {absl::StrCat("the OpenCL platform '", name, "' offers no device"),
          "check that its hardware is present and that this user may open it"};
}

void AddPlatform(const cl::Platform& platform, DeviceList& list) {
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  if (devices.empty()) list.problems.push_back(EmptyPlatform(platform.getInfo<CL_PLATFORM_NAME>()));
  for (const cl::Device& device : devices) {
    if (device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() == 0) {
      list.problems.push_back(
          {absl::StrCat("'", device.getInfo<CL_DEVICE_NAME>(), "' has no float64 arithmetic"),
           "use a device with the cl_khr_fp64 extension"});
      continue;
    }
    list.devices.push_back(Describe(platform, device, static_cast<int>(list.devices.size())));
    list.handles.push_back(device);
  }
}

absl::Status Missing(const DeviceList& list, absl::string_view wanted) {
  std::string message = absl::StrCat("found no ", wanted);
  for (const DeviceInfo& device : list.devices) {
    absl::StrAppend(&message, "\n  device ", device.index, " is a ", device.gpu ? "GPU" : "CPU",
                    ": ", device.name);
  }
  for (const DeviceProblem& problem : list.problems) {
    absl::StrAppend(&message, "\n  ", problem.cause, "\n    cure: ", problem.cure);
  }
  return absl::NotFoundError(message);
}

}  // namespace

DeviceList ListDevices() {
  DeviceList list;
  const std::vector<cl::Platform>& platforms = LoadPlatforms().platforms;
  for (const cl::Platform& platform : platforms) AddPlatform(platform, list);
  DiagnoseDrivers(!platforms.empty(), list);
  return list;
}

absl::StatusOr<int> SelectDevice(const DeviceList& list, absl::string_view selector,
                                 int local_rank) {
  const std::vector<DeviceInfo>& devices = list.devices;
  if (selector.empty() || selector == "gpu" || selector == "cpu") {
    // Separate GPUs come first, then integrated ones, then CPUs.
    const auto merit = [](const DeviceInfo& device) {
      return device.gpu ? 2 - device.integrated : 0;
    };
    std::vector<const DeviceInfo*> best;
    for (const DeviceInfo& device : devices) {
      if (selector == (device.gpu ? "cpu" : "gpu")) continue;
      if (!best.empty() && merit(device) > merit(*best[0])) best.clear();
      if (best.empty() || merit(device) == merit(*best[0])) best.push_back(&device);
    }
    if (!best.empty()) return best[local_rank % best.size()]->index;
    return Missing(list, selector.empty()    ? "OpenCL device"
                         : selector == "gpu" ? "GPU"
                                             : "CPU device");
  }
  int index = 0;
  if (!absl::SimpleAtoi(selector, &index) || index < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("a device is 'gpu', 'cpu' or an index from 0, not '", selector, "'"));
  }
  if (index >= devices.size()) return Missing(list, absl::StrCat("device ", index));
  return index;
}

}  // namespace gradport
