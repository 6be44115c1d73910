#include "core/codegen/program.h"

#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
  constexpr size_t kLongestPart = 150'000;
  std::map<std::string, size_t> first_uses;  // By code: drivers compile each kernel separately.
  std::set<std::string> functions;
  std::vector<std::string>& parts = program.parts;
  for (const Kernel& kernel : plan.kernels) {
    Launch& launch = program.launches.emplace_back(LaunchFor(plan, kernel));
    const auto [first, added] = first_uses.emplace(launch.code, program.launches.size() - 1);
    launch.name = absl::StrCat("kernel", first->second);
    if (added) {
      functions.merge(launch.functions);
      if (parts.empty() || parts.back().size() + launch.code.size() > kLongestPart)
        parts.emplace_back();
      absl::StrAppend(&parts.back(), "\nkernel __attribute__((reqd_work_group_size(",
                      launch.group_size, ", 1, 1)))\nvoid ", launch.name, launch.code);
    }
    launch.part = added ? parts.size() - 1 : program.launches[first->second].part;
  }
  const std::string called = absl::StrJoin(functions, "");
  const std::string kernels = called + absl::StrJoin(parts, "");
  program.has_chains = absl::StrContains(kernels, "CHAIN");
  program.repeatable = !absl::StrContains(kernels, "ADD_double");
  program.preamble = std::string(OpenClFile("prelude.cl"));
  if (!program.repeatable || absl::StrContains(kernels, "ADD_long")) {
    constexpr int kFirstWithDoubleAtomics = 60;
    const bool native = plan.target.nvidia_capability >= kFirstWithDoubleAtomics;
    absl::StrAppend(&program.preamble, native ? "#define NATIVE_ATOMICS\n" : "",
                    OpenClFile("atomics.cl"));
  }
  if (absl::StrContains(kernels, " store_"))
    absl::StrAppend(&program.preamble, OpenClFile("stores.cl"));
  absl::StrAppend(&program.preamble, DeviceFunctionsFor(kernels), called);
  return program;
}

std::string Program::Source() const { return preamble + absl::StrJoin(parts, ""); }

std::string Program::SourceOf(size_t part, bool guarded) const {
  return absl::StrCat(guarded ? "#define GUARDED\n" : "", preamble, parts[part]);
}

}  // namespace gradport
