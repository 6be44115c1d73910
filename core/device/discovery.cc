#include "core/device/discovery.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/device/drivers.h"

namespace gradport {
namespace {

constexpr const char* kPoclPlatform = "Portable Computing Language";

int NvidiaCapability(const cl::Device& device) {
  if (!absl::StrContains(device.getInfo<CL_DEVICE_EXTENSIONS>(), "cl_nv_device_attribute_query")) {
    return 0;
  }
  return static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                          device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
}

DeviceInfo Describe(const cl::Platform& platform, const cl::Device& device, int index) {
  const int nvidia_capability = NvidiaCapability(device);
  const auto memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  const auto stated_buffer_bytes =
      static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  return {
      .index = index,
      .name = device.getInfo<CL_DEVICE_NAME>(),
      .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
      .driver = device.getInfo<CL_DRIVER_VERSION>(),
      .gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0,
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .memory_bytes = memory_bytes,
      // NVIDIA's driver states a quarter of the memory, but grants larger buffers.
      .max_buffer_bytes = nvidia_capability > 0 ? memory_bytes : stated_buffer_bytes,
      .nvidia_capability = nvidia_capability,
      .pocl = platform.getInfo<CL_PLATFORM_NAME>() == kPoclPlatform,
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
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);  // Having none is reported as an error.
  for (const cl::Platform& platform : platforms) AddPlatform(platform, list);
  DiagnoseDrivers(!platforms.empty(), list);
  return list;
}

absl::StatusOr<int> SelectDevice(const DeviceList& list, absl::string_view selector) {
  const std::vector<DeviceInfo>& devices = list.devices;
  if (selector.empty()) {
    if (devices.empty()) return Missing(list, "OpenCL device");
    return std::ranges::max_element(devices, {}, &DeviceInfo::gpu)->index;  // The first of equals.
  }
  if (selector == "gpu" || selector == "cpu") {
    const auto found = std::ranges::find(devices, selector == "gpu", &DeviceInfo::gpu);
    if (found == devices.end()) return Missing(list, selector == "gpu" ? "GPU" : "CPU device");
    return found->index;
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
