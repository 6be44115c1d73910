#include "core/device/drivers.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/device/platforms.h"

namespace gradport {
namespace {

namespace fs = std::filesystem;

// Escaped, since a stray character in an ICD file is a likely cause.
std::optional<std::string> LoadError(const std::string& library) {
  // Never closed: few drivers are made to be unloaded.
  if (dlopen(library.c_str(), RTLD_LAZY) != nullptr) return std::nullopt;
  return absl::Utf8SafeCHexEscape(dlerror());
}

// Says nothing on a machine with no trace of NVIDIA's.
void DiagnoseNvidia(bool registered, std::vector<DeviceProblem>& problems) {
  std::error_code ignored;
  const bool has_kernel_driver = fs::exists("/dev/nvidiactl", ignored);
  if (const std::optional<std::string> error = LoadError(kNvidiaLibrary)) {
    if (!has_kernel_driver) return;
    problems.push_back(
        {absl::StrCat("NVIDIA's kernel driver is loaded but ", kNvidiaLibrary, " is not: ", *error),
         "install nvidia-opencl-icd, or give the container NVIDIA_DRIVER_CAPABILITIES=compute"});
  } else if (!has_kernel_driver) {
    problems.push_back({absl::StrCat(kNvidiaLibrary, " is installed but /dev/nvidiactl is missing"),
                        "load NVIDIA's kernel driver, or start the container with --gpus all"});
  } else if (registered) {
    problems.push_back({absl::StrCat(kNvidiaLibrary, " is registered but offers no device"),
                        "check nvidia-smi and CUDA_VISIBLE_DEVICES"});
  } else {
    problems.push_back(
        {absl::StrCat(kNvidiaLibrary, " is installed but no ICD file names it"),
         absl::StrCat("write the line '", kNvidiaLibrary,
                      "' to nvidia.icd in the folder of drivers, or unset OCL_ICD_VENDORS")});
  }
}

}  // namespace

void DiagnoseDrivers(bool found_platform, DeviceList& list) {
  const Drivers& drivers = LoadPlatforms().drivers;
  if (list.devices.empty()) {
    list.problems.push_back(
        {drivers.empty() ? "no OpenCL driver is registered"
                         : "no OpenCL driver offers a device that will do",
         "install your GPU's OpenCL driver. For the CPU, add to the wheel with pip install "
         "'gradport[cpu]', or as root install pocl-opencl-icd"});
  }
  bool nvidia_is_registered = false;
  for (const auto& [library, source] : drivers) {
    nvidia_is_registered |= absl::StrContains(library, "libnvidia-opencl");
    const std::string driver = absl::StrCat("the OpenCL driver that ", source, " names");
    if (const std::optional<std::string> error = LoadError(library)) {
      list.problems.push_back({absl::StrCat(driver, " fails to load: ", *error),
                               "install what is missing, add its folder to LD_LIBRARY_PATH, or "
                               "correct the name; a container must be given the GPU"});
    } else if (!found_platform) {
      list.problems.push_back(
          {absl::StrCat(driver, " loads but offers no platform"),
           "check that it is an OpenCL driver, and that its hardware is present"});
    }
  }
  if (std::ranges::none_of(list.devices, &DeviceInfo::nvidia_capability)) {
    DiagnoseNvidia(nvidia_is_registered, list.problems);
  }
}

}  // namespace gradport
