#include "core/schedule/schedule.h"

#include <algorithm>

#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/loops/verify.h"
#include "core/plan/cost_model.h"
#include "core/plan/recurrence.h"
#include "core/schedule/work.h"

namespace gradport {
namespace {

bool HasManyFunctions(absl::Span<const Expr> values) {
  return std::ranges::count_if(Subexpressions(values), IsLongFunction) > kMostInlined;
}

bool HasManyFunctions(const RowKernel& kernel) {
  std::vector<Expr> values;
  ForEachAssign(kernel.body, [&](const Assign& assign, auto) { values.push_back(assign.value); });
  return HasManyFunctions(values);
}

}  // namespace

std::vector<ScheduledKernel> ScheduleKernels(Plan& plan) {
  std::vector<ArrayType> flat_buffers;
  flat_buffers.reserve(plan.buffers.size());
  for (const Buffer& buffer : plan.buffers)
    flat_buffers.push_back({buffer.type.dtype, {Elements(buffer.type.shape)}});

  std::vector<ScheduledKernel> scheduled;
  for (const Kernel& kernel : plan.kernels) {
    if (const auto* rows = std::get_if<RowKernel>(&kernel.work)) {
      scheduled.push_back(
          (plan.device.gpu_schedule ? ScheduleForGpu : ScheduleForCpu)(plan, *rows));
      scheduled.back().calls_out = HasManyFunctions(*rows);
    } else if (const auto* scan = std::get_if<ScanKernel>(&kernel.work)) {
      scheduled.push_back(ScheduleScan(plan, *scan));
    } else if (const auto* loops = std::get_if<RecurrenceKernel>(&kernel.work)) {
      scheduled.push_back(ScheduleRecurrences(plan, *loops));
      scheduled.back().calls_out = HasManyFunctions(RootsOf(*loops));
    } else {
      scheduled.push_back(ScheduleBlock(plan, std::get<BlockKernel>(kernel.work)));
    }
    scheduled.back().work = WorkOf(plan, kernel);
    ThrowIfError(Verify(scheduled.back().body, flat_buffers));
  }
  return scheduled;
}

}  // namespace gradport
