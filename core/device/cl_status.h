// OpenCL's error codes as statuses.
#pragma once

#include <CL/cl.h>

#include "absl/status/status.h"

namespace gradport {

// OK for CL_SUCCESS; otherwise an error that names `call` and the code. It is RESOURCE_EXHAUSTED
// when the driver ran out of memory, and INTERNAL otherwise.
absl::Status ClStatus(cl_int code, absl::string_view call);

}  // namespace gradport
