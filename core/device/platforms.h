// Loads OpenCL's drivers, also from places where the ICD loader does not look.
#pragma once

#include <CL/opencl.hpp>
#include <map>
#include <string>
#include <vector>

namespace gradport {

inline constexpr const char* kNvidiaLibrary = "libnvidia-opencl.so.1";

// Maps each driver's library to the ICD file or environment variable that names it.
using Drivers = std::map<std::string, std::string>;

struct Platforms {
  Drivers drivers;  // Every driver that was given to the loader.
  std::vector<cl::Platform> platforms;
};

// Loads the drivers once. If the user has set OCL_ICD_VENDORS or OPENCL_VENDOR_PATH, those decide.
// Otherwise it loads the system's drivers, those of Python and conda environments, and NVIDIA's.
// The first call changes the environment, so it must come before other threads read the
// environment, and before any other OpenCL call.
const Platforms& LoadPlatforms();

}  // namespace gradport
