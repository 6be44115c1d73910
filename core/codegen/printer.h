// Prints a scheduled kernel as OpenCL C. It decides nothing.
#pragma once

#include "core/codegen/launch.h"
#include "core/codegen/spelling.h"
#include "core/schedule/schedule.h"

namespace gradport {

// Returns a Launch in which only the code, the resident buffers and the parameters are set. Adds
// the definitions that the code depends on to `needs`.
Launch PrintKernel(const Plan& plan, const Kernel& kernel, const ScheduledKernel& scheduled,
                   Needs& needs);

}  // namespace gradport
