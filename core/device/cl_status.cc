#include "core/device/cl_status.h"

#include "absl/strings/str_cat.h"

namespace gradport {

absl::Status ClStatus(cl_int code, absl::string_view call) {
  if (code == CL_SUCCESS) return absl::OkStatus();
  const std::string failure = absl::StrCat(call, " failed with OpenCL error ", code);
  // CL_OUT_OF_RESOURCES is not among these: it is also how NVIDIA reports a fault in a kernel.
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    return absl::ResourceExhaustedError(absl::StrCat(failure, ": out of device memory"));
  }
  if (code == CL_OUT_OF_HOST_MEMORY) {  // NVIDIA also gives this for a full device.
    return absl::ResourceExhaustedError(absl::StrCat(failure, ": out of host or device memory"));
  }
  return absl::InternalError(failure);
}

}  // namespace gradport
