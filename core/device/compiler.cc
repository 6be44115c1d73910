#include "core/device/compiler.h"

#include <utility>

#include "core/base/status.h"
#include "core/device/cl_status.h"

namespace gradport {

Compiler::Compiler(cl::Context context, cl::Device device, bool aside)
    : context_(std::move(context)), device_(std::move(device)) {
  if (aside) aside_ = cl::Context(device_);  // Null if the device has no room for it.
}

absl::StatusOr<cl::Program> Compiler::Build(const void* owner, const std::string& source,
                                            bool optimize) {
  GP_ASSIGN_OR_RETURN(const Turns::Turn turn, turns_.Take(owner, Turns::kAlone));
  if (aside_() != nullptr) BuildIn(aside_, source, optimize).IgnoreError();  // It only saves time.
  return BuildIn(context_, source, optimize);
}

absl::StatusOr<cl::Program> Compiler::BuildIn(const cl::Context& context, const std::string& source,
                                              bool optimize) const {
  cl_int code = CL_SUCCESS;
  cl::Program program(context, source, /*build=*/false, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateProgramWithSource"));

  // Without -w, PoCL counts warnings on the process's stderr.
  std::string options = optimize ? "-cl-std=CL1.2 -w" : "-cl-std=CL1.2 -w -cl-opt-disable";
  if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  code = program.build(options.c_str());
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    // The first errors name the cause.
    constexpr int kMaxLogBytes = 2000;
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
    return absl::InternalError(
        absl::StrCat("the OpenCL compiler refused a program:\n", log.substr(0, kMaxLogBytes)));
  }
  GP_RETURN_IF_ERROR(ClStatus(code, "clBuildProgram"));
  return program;
}

}  // namespace gradport
