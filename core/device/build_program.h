// Calls the OpenCL driver's compiler in this process.
#pragma once

#include <CL/opencl.hpp>
#include <string>

#include "absl/status/statusor.h"

namespace gradport {

// Builds `source` for the context's only device. The error of a failed build holds the compiler's
// log.
absl::StatusOr<cl::Program> BuildProgram(const cl::Context& context, const std::string& source,
                                         bool optimize);

}  // namespace gradport
