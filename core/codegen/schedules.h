// The ways to run a kernel. The two for rows set the number of chunks in the buffers of partial
// results that the kernel writes.
#pragma once

#include "core/codegen/launch.h"
#include "core/plan/plan.h"

namespace gradport {

// A work-item takes a contiguous chunk of rows, eight at a time in vectors, with no barriers.
Launch ScheduleForCpu(Plan& plan, const Kernel& kernel, const RowKernel& work);

// A work-group takes tiles of rows through the stages, each with its own mapping of threads.
Launch ScheduleForGpu(Plan& plan, const Kernel& kernel, const RowKernel& work);

// Fills in the template for the block's algorithm.
Launch ScheduleBlock(Plan& plan, const Kernel& kernel, const BlockKernel& block);

}  // namespace gradport
