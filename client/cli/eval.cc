// gradport eval
#include "client/cli/eval.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/print.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// A table is for a look. JSON has everything.
constexpr size_t kMaxRows = 30;
constexpr size_t kMaxColumns = 10;

// With a space for the sign, so that digits line up.
std::string FormatReal(const Json& value) {
  const std::string text = value.is_string()         ? value.get<std::string>()
                           : value.is_number_float() ? absl::StrFormat("%.10g", value.get<double>())
                                                     : value.dump();
  return text.starts_with('-') ? text : " " + text;
}

std::string FormatElement(const Json& value) {
  if (!value.is_object()) return FormatReal(value);
  const std::string imaginary = FormatReal(value["im"]);
  return absl::StrCat(FormatReal(value["re"]), imaginary[0] == '-' ? " - " : " + ",
                      imaginary.substr(1), "i");
}

// A line for each element of a vector, and for each run of the last axis of anything larger.
void AddLines(const std::string& name, const Json& value, std::vector<size_t> index,
              TextRows& rows) {
  if (rows.size() > kMaxRows) return;
  const std::string opened = absl::StrCat(name, "[", absl::StrJoin(index, ", "));
  if (!value.is_array()) {
    rows.push_back({index.empty() ? name : opened + "]", FormatElement(value)});
  } else if (value.empty()) {
    rows.push_back({index.empty() ? name : opened + "]", " (empty)"});
  } else if (index.empty() || value[0].is_array()) {
    index.push_back(0);
    for (; index.back() < value.size(); ++index.back()) {
      AddLines(name, value[index.back()], index, rows);
    }
  } else {
    auto& row = rows.emplace_back(1, opened + ", :]");
    for (size_t i = 0; i < std::min(value.size(), kMaxColumns); ++i) {
      row.push_back(FormatElement(value[i]));
    }
    if (value.size() > kMaxColumns) row.emplace_back("...");
  }
}

void AddArray(const std::string& name, const Json& value, TextRows& rows) {
  TextRows lines;
  AddLines(name, value, {}, lines);
  if (lines.size() > kMaxRows) lines.back() = {"...", " (--json prints all)"};
  rows.insert(rows.end(), lines.begin(), lines.end());
}

}  // namespace

Json ReportEvaluation(const Reply& reply, const Call& call) {
  Json report;
  if (reply.value.given()) report["value"] = ToJson(reply.value);
  if (call.request.gradient) report["gradient"] = ToJson(reply.gradient);
  if (call.request.hessian) {
    Json& hessian = report["hessian"] = Json::object();
    for (const auto& [name, blocks] : reply.hessian) hessian[name] = ToJson(blocks);
  }
  if (!reply.outputs.empty()) report["outputs"] = ToJson(reply.outputs);
  if (!call.labels.empty()) report["labels"] = call.labels;
  if (!reply.warnings.empty()) report["warnings"] = reply.warnings;
  if (reply.by_differences) report["by_differences"] = true;
  report["device"] = reply.device;
  report["repeatable"] = reply.repeatable;
  return report;
}

std::string TabulateEvaluation(const Json& report) {
  TextRows value;
  if (report.contains("value")) AddArray("value", report["value"], value);
  std::string text = FormatTable(value);
  for (const std::string section : {"gradient", "hessian", "outputs", "labels"}) {
    if (!report.contains(section)) continue;
    TextRows rows;
    for (const auto& [name, content] : report[section].items()) {
      if (section != "hessian") {
        AddArray(name, content, rows);
        continue;
      }
      for (const auto& [other, block] : content.items()) {
        AddArray(absl::StrCat("(", name, ", ", other, ")"), block, rows);
      }
    }
    if (rows.empty()) continue;
    absl::StrAppend(&text, text.empty() ? "" : "\n", section, "\n", FormatTable(rows, "  "));
  }
  return absl::StrCat(text, "\n", FormatTable({{"device", report["device"]}}),
                      report.contains("by_differences")
                          ? "The Hessian is from differences of exact gradients.\n"
                          : "",
                      report["repeatable"] ? "" : "The last digits may differ between runs.\n");
}

absl::StatusOr<Output> Eval(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kEvaluate));
  const absl::StatusOr<Reply> answer = call.client.Evaluate(call.definition, call.request);
  GP_RETURN_IF_ERROR(call.Blame(answer.status()));
  const Reply& reply = *answer;
  WarnAll(reply.warnings);
  if (!reply.failures.empty()) return call.Blame(Invalid(reply.failures[0].message));
  WarnOfMissing(call.missing);
  if (reply.gradient.empty() && !options.wrt.empty() && reply.value.given()) {
    Warn(absl::StrCat("the result is ", reply.value.Describe(),
                      ", not a real scalar, so it has a gradient only with --seed-input"));
  }
  const Json report = ReportEvaluation(reply, call);
  return Output{options.json ? FormatJson(report) : TabulateEvaluation(report)};
}

}  // namespace gradport::client
