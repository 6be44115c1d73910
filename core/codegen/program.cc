#include "core/codegen/program.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/codegen/schedules.h"
#include "core/codegen/sources.h"

namespace gradport {
namespace {

Launch LaunchFor(Plan& plan, const Kernel& kernel) {
  if (const auto* block = std::get_if<BlockKernel>(&kernel.work))
    return ScheduleBlock(plan, kernel, *block);
  const auto& rows = std::get<RowKernel>(kernel.work);
  return plan.target.gpu_schedule ? ScheduleForGpu(plan, kernel, rows)
                                  : ScheduleForCpu(plan, kernel, rows);
}

}  // namespace

Program Generate(Plan& plan) {
  Program program{.optimize = plan.target.gpu || !plan.target.gpu_schedule};
  std::map<std::string, std::string> names;  // By code: drivers compile each kernel separately.
  std::string kernels;
  for (const Kernel& kernel : plan.kernels) {
    Launch& launch = program.launches.emplace_back(LaunchFor(plan, kernel));
    const auto [name, added] =
        names.emplace(launch.code, absl::StrCat("kernel", program.launches.size() - 1));
    launch.name = name->second;
    if (!added) continue;
    absl::StrAppend(&kernels, "\nkernel __attribute__((reqd_work_group_size(", launch.group_size,
                    ", 1, 1)))\nvoid ", launch.name, launch.code);
  }
  program.has_chains = absl::StrContains(kernels, "CHAIN");
  program.repeatable = !absl::StrContains(kernels, "ADD_double");
  program.source = std::string(OpenClFile("prelude.cl"));
  if (!program.repeatable || absl::StrContains(kernels, "ADD_long")) {
    constexpr int kFirstWithDoubleAtomics = 60;
    const bool native = plan.target.nvidia_capability >= kFirstWithDoubleAtomics;
    absl::StrAppend(&program.source, native ? "#define NATIVE_ATOMICS\n" : "",
                    OpenClFile("atomics.cl"));
  }
  if (absl::StrContains(kernels, " store_"))
    absl::StrAppend(&program.source, OpenClFile("stores.cl"));
  absl::StrAppend(&program.source, DeviceFunctionsFor(kernels), kernels);
  return program;
}

std::string Guarded(const std::string& source) { return absl::StrCat("#define GUARDED\n", source); }

}  // namespace gradport
