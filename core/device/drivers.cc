#include "core/device/drivers.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace gradport {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNvidiaLibrary = "libnvidia-opencl.so.1";

// Each library's name, and the file or variable that gives it.
using Drivers = std::map<std::string, std::string>;

std::string VariableOr(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

// By the rules in libOpenCL(7).
Drivers RegisteredDrivers() {
  const fs::path vendors = VariableOr("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const fs::path chosen = VariableOr("OCL_ICD_VENDORS", vendors);
  std::error_code ignored;
  std::vector<fs::path> files;
  if (chosen == vendors || fs::is_directory(chosen, ignored)) {
    files.assign(fs::directory_iterator(chosen, ignored), {});
  } else if (chosen.extension() == ".icd") {
    const bool in_vendors = !chosen.has_parent_path() && fs::exists(vendors / chosen, ignored);
    files = {in_vendors ? vendors / chosen : chosen};
  } else {
    return {{chosen.string(), "OCL_ICD_VENDORS"}};
  }
  Drivers drivers;
  for (const fs::path& file : files) {
    std::string library;
    if (file.extension() != ".icd") continue;
    if (std::ifstream text(file); std::getline(text, library)) drivers[library] = file.string();
  }
  return drivers;
}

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
    problems.push_back({absl::StrCat(kNvidiaLibrary, " is installed but no ICD file names it"),
                        absl::StrCat("write the line '", kNvidiaLibrary,
                                     "' to nvidia.icd in /etc/OpenCL/vendors, ",
                                     "or in a folder that OCL_ICD_VENDORS names")});
  }
}

}  // namespace

void DiagnoseDrivers(bool found_platform, DeviceList& list) {
  const Drivers drivers = RegisteredDrivers();
  if (drivers.empty() && !found_platform) {
    list.problems.push_back({"no OpenCL driver is registered",
                             "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU"});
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
