#include "core/codegen/program.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/codegen/printer.h"
#include "core/codegen/sources.h"
#include "core/plan/cost_model.h"

namespace gradport {
namespace {

std::string PreambleFor(const Needs& needs, const DeviceFacts& device) {
  constexpr int kFirstWithDoubleAtomics = 60;
  std::string text(OpenClFile("prelude.cl"));
  if (needs.files.contains("atomics.cl") && device.nvidia_capability >= kFirstWithDoubleAtomics)
    text += "#define NATIVE_ATOMICS\n";
  absl::StrAppend(&text, "#define NVIDIA_CAPABILITY ", device.nvidia_capability, "\n");
  for (const std::string& file : needs.files) absl::StrAppend(&text, OpenClFile(file));
  return absl::StrCat(text, DefinitionsOf(needs.device_functions),
                      absl::StrJoin(needs.definitions, ""));
}

}  // namespace

Program Generate(const Plan& plan, absl::Span<const ScheduledKernel> scheduled) {
  Program program{.optimize = plan.device.gpu || !plan.device.gpu_schedule};
  std::map<std::string, size_t> first_uses;  // By code: drivers compile each kernel separately.
  std::vector<std::string> kernels;          // Of each part.
  std::vector<Needs> needs;
  for (size_t k = 0; k < scheduled.size(); ++k) {
    Needs own;
    Launch& launch =
        program.launches.emplace_back(PrintKernel(plan, plan.kernels[k], scheduled[k], own));
    launch.groups = scheduled[k].groups;
    launch.group_size = scheduled[k].group_size;
    launch.together = scheduled[k].together > 0 ? scheduled[k].together : launch.groups;
    launch.round = std::min(plan.device.round(launch.group_size), launch.together);
    launch.narrow = launch.together < plan.device.compute_units;
    launch.work = scheduled[k].work;
    const auto [first, added] = first_uses.emplace(launch.code, k);
    launch.name = absl::StrCat("kernel", first->second);
    if (!added) {
      launch.part = program.launches[first->second].part;
      continue;
    }
    if (kernels.empty() || kernels.back().size() + launch.code.size() > kLongestProgramPart) {
      kernels.emplace_back();
      needs.emplace_back();
    }
    launch.part = kernels.size() - 1;
    needs.back().Add(own);
    absl::StrAppend(&kernels.back(), "\nkernel __attribute__((reqd_work_group_size(",
                    launch.group_size, ", 1, 1)))\nvoid ", launch.name, launch.code);
  }
  Needs all;
  for (size_t part = 0; part < kernels.size(); ++part) {
    all.Add(needs[part]);
    program.parts.push_back(
        {PreambleFor(needs[part], plan.device) + kernels[part], needs[part].has_chains});
  }
  program.has_chains = all.has_chains;
  program.repeatable = all.repeatable;
  program.source = PreambleFor(all, plan.device) + absl::StrJoin(kernels, "");
  return program;
}

std::string Program::SourceOf(size_t part, bool guarded) const {
  return absl::StrCat(guarded && parts[part].has_chains ? "#define GUARDED\n" : "",
                      parts[part].source);
}

}  // namespace gradport
