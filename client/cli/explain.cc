// gradport explain
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "client/cli/call.h"
#include "client/cli/print.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

Json Report(const Explanation& plan) {
  Json kernels = Json::array();
  for (const Explanation::Kernel& kernel : plan.kernels) {
    kernels.push_back({{"name", kernel.name},
                       {"rows", kernel.rows},
                       {"groups", kernel.groups},
                       {"group_size", kernel.group_size},
                       {"reads", kernel.reads},
                       {"computes", kernel.computes},
                       {"reason", kernel.reason},
                       {"lines", kernel.lines}});
    if (!kernel.loops.empty()) kernels.back()["loops"] = kernel.loops;
  }
  Json report = {{"passes", plan.passes},
                 {"kernels", kernels},
                 {"notes", plan.notes},
                 {"data_bytes", plan.data_bytes},
                 {"derived_bytes", plan.derived_bytes},
                 {"arena_bytes", plan.arena_bytes},
                 {"device", plan.device},
                 {"schedule", plan.schedule},
                 {"repeatable", plan.repeatable}};
  if (!plan.source.empty()) report["source"] = plan.source;
  return report;
}

// Ascending numbers, as "2, 5-7".
std::string Runs(const std::vector<int>& numbers) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    runs.push_back(
        absl::StrCat(numbers[first], last > first ? absl::StrCat("-", numbers[last]) : ""));
  }
  return absl::StrJoin(runs, ", ");
}

std::string Tabulate(const Explanation& plan) {
  std::string text;
  const auto add_section = [&](absl::string_view title, const TextRows& rows) {
    if (!rows.empty()) absl::StrAppend(&text, title, "\n", FormatTable(rows, "  "), "\n");
  };

  TextRows passes;
  for (const auto& [name, count] : plan.passes) passes.push_back({name, absl::StrCat(count)});
  add_section("passes over the data", passes);

  TextRows kernels;
  for (const Explanation::Kernel& kernel : plan.kernels) {
    kernels.push_back({kernel.name, "runs over",
                       absl::StrCat(kernel.rows, kernel.rows == 1 ? " row" : " rows", ", as ",
                                    kernel.groups, " x ", kernel.group_size, " work-items")});
    if (!kernel.reads.empty()) kernels.push_back({"", "reads", absl::StrJoin(kernel.reads, ", ")});
    kernels.push_back({"", "computes", kernel.computes});
    if (!kernel.lines.empty()) kernels.push_back({"", "for lines", Runs(kernel.lines)});
    if (!kernel.reason.empty()) kernels.push_back({"", "why apart", kernel.reason});
  }
  add_section("kernels", kernels);

  add_section("memory", {{"data", FormatBytes(plan.data_bytes)},
                         {"derived from data", FormatBytes(plan.derived_bytes)},
                         {"for each call", FormatBytes(plan.arena_bytes)}});

  TextRows notes;
  for (const std::string& note : plan.notes) notes.push_back({note});
  if (!plan.repeatable) notes.push_back({"The last digits may differ between runs."});
  add_section("notes", notes);

  text += FormatTable({{"device", plan.device}, {"schedule", plan.schedule}});
  for (const Explanation::Kernel& kernel : plan.kernels) {
    if (!kernel.loops.empty())
      absl::StrAppend(&text, "\nloops of ", kernel.name, "\n", kernel.loops);
  }
  return plan.source.empty() ? text : absl::StrCat(text, "\n", plan.source);
}

}  // namespace

absl::StatusOr<Output> Explain(const Options& options) {
  GP_ASSIGN_OR_RETURN(Call call, PrepareCall(options, Purpose::kExplain));
  WarnOfMissing(call.missing);
  GP_ASSIGN_OR_RETURN(const Model model, call.client.Compile(call.definition));
  // Passes are counted over arrays on the device. In a bare expression any name may be the data.
  if (model.info().parameters.empty()) {
    for (auto& [name, array] : call.request.inputs) {
      if (array.shape().empty()) continue;
      GP_ASSIGN_OR_RETURN(array, call.client.Upload(array));
    }
  }
  GP_ASSIGN_OR_RETURN(const Explanation plan,
                      model.Explain(call.request, options.source, options.loops));
  WarnAll(plan.warnings);
  return Output{options.json ? FormatJson(Report(plan)) : Tabulate(plan)};
}

}  // namespace gradport::client
