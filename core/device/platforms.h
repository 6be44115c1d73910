// Loads OpenCL's drivers, also from places where the ICD loader does not look.
#pragma once

#include <CL/opencl.hpp>
#include <map>
#include <string>
#include <vector>

namespace gradport {

inline constexpr const char* kNvidiaLibrary = "libnvidia-opencl.so.1";

// Each library's name, and the file or variable that gives it.
using Drivers = std::map<std::string, std::string>;

struct Platforms {
  Drivers drivers;  // All that the loader was given.
  std::vector<cl::Platform> platforms;
};

// If the user has set the loader's variables, they decide. Otherwise the drivers are the system's,
// those of Python and conda environments, and NVIDIA's. The first call writes to the environment,
// so it must come before other threads use that, and before any other call of OpenCL.
const Platforms& LoadPlatforms();

}  // namespace gradport
