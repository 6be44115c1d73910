#include "client/cli/formula_results.h"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"

namespace gradport::client {
namespace {

constexpr const char* kCoefficients = "coefficients";
constexpr const char* kGroupSd = "group_sd";
constexpr const char* kGroupCorrelation = "group_correlation";

bool IsOneNumber(const FormulaReply::Report& report) {
  return report.names.empty() && report.section != kCoefficients;
}

// One number takes its section's name. There are none if the fit had to leave its outputs out.
std::vector<Coefficient> RowsOf(const FitResult& fit, const FormulaReply::Report& report) {
  std::vector<Coefficient> rows;
  const bool parameter = fit.estimate.contains(report.array);
  if (!parameter && !fit.outputs.contains(report.array)) return rows;
  const Estimated array = parameter ? Estimated::OfParameter(fit, report.array)
                                    : Estimated::OfOutput(fit, report.array);
  if (IsOneNumber(report)) return {array.At(0, report.section)};
  for (int64_t k = 0; k < std::ssize(report.names); ++k) {
    if (!report.names[k].empty()) rows.push_back(array.At(k, report.names[k]));
  }
  return rows;
}

std::vector<Coefficient> SectionOf(const FitResult& fit, const FormulaReply& formula,
                                   absl::string_view section) {
  std::vector<Coefficient> rows;
  for (const FormulaReply::Report& report : formula.reports) {
    if (report.section == section) std::ranges::move(RowsOf(fit, report), std::back_inserter(rows));
  }
  return rows;
}

// For each of the `deviations` of one term, its correlations with those before it. Those are named
// "group:first,second", row by row.
std::vector<std::string> CorrelationsOf(const std::vector<Coefficient>& deviations,
                                        absl::Span<const Coefficient>& correlations) {
  std::vector<std::string> texts(deviations.size());
  for (size_t row = 1; row < deviations.size(); ++row) {
    for (size_t column = 0; column < row && !correlations.empty(); ++column) {
      if (!absl::StartsWith(correlations[0].name, deviations[column].name + ",")) return texts;
      const double correlation = correlations[0].estimate;  // NaN beside a deviation of 0.
      texts[row] += std::isnan(correlation) ? "   NaN" : absl::StrFormat("%6.2f", correlation);
      correlations.remove_prefix(1);
    }
  }
  return texts;
}

// Each term of group effects integrates one parameter, with a row for each group.
std::vector<int64_t> GroupCounts(const FitResult& fit, const FormulaReply& formula) {
  std::vector<int64_t> counts;
  for (const std::string& name : fit.integrated) {
    const Shape& shape = fit.estimate.at(name).shape();
    if (!shape.empty() &&
        std::ranges::count(formula.reports, name, &FormulaReply::Report::array) == 0)
      counts.push_back(shape[0]);
  }
  return counts;
}

std::string TabulateSpreads(const FitResult& fit, const FormulaReply& formula) {
  using enum NumberTable::Column;
  const std::vector<Coefficient> correlations = SectionOf(fit, formula, kGroupCorrelation);
  const bool grouped = !SectionOf(fit, formula, kGroupSd).empty();
  NumberTable table({"", "groups"}, {kEstimate, kStdError, kLower, kUpper}, fit.level, "std. dev.");
  const std::vector<int64_t> counts = GroupCounts(fit, formula);
  size_t term = 0;
  NumberTable others({""}, {kEstimate, kStdError, kLower, kUpper}, fit.level);
  absl::Span<const Coefficient> left = correlations;
  bool has_others = false;
  if (!correlations.empty()) table.Annotate(" corr.");
  for (const FormulaReply::Report& report : formula.reports) {
    const std::vector<Coefficient> rows = RowsOf(fit, report);
    if (report.section == kGroupSd) {
      const std::vector<std::string> notes = CorrelationsOf(rows, left);
      for (size_t k = 0; k < rows.size(); ++k) {
        const bool counted = k == 0 && term < counts.size();
        table.Add({rows[k].name, counted ? absl::StrCat(counts[term]) : ""}, rows[k]);
        table.Annotate(notes[k]);
      }
      ++term;
    } else if (IsOneNumber(report) && !rows.empty()) {
      others.Add(rows[0]);
      has_others = true;
    }
  }
  return absl::StrCat(grouped ? "\n" + table.Format() : "",
                      has_others ? "\n" + others.Format() : "");
}

}  // namespace

std::string ReportedName(const FormulaReply::Report& report, int64_t position) {
  if (IsOneNumber(report)) return report.section;
  if (position >= std::ssize(report.names) || report.names[position].empty()) return "";
  const std::string& name = report.names[position];
  if (report.section == kGroupSd) return "sd(" + name + ")";
  return report.section == kGroupCorrelation ? "cor(" + name + ")" : name;
}

void AddFormulaResults(const FitResult& fit, const FormulaReply& formula, Json& report) {
  for (const char* section : {kCoefficients, kGroupSd, kGroupCorrelation})
    report[section] = Json::object();
  for (const FormulaReply::Report& part : formula.reports) {
    for (Coefficient& row : RowsOf(fit, part)) {
      Json entry = ToJson(row.estimate);
      if (IsOneNumber(part)) {
        report[part.section] = std::move(entry);
        continue;
      }
      if (part.section == kCoefficients) {
        entry = {{"estimate", entry},
                 {"std_error", ToJson(row.std_error)},
                 {"lower", ToJson(row.lower)},
                 {"upper", ToJson(row.upper)},
                 {"p_value", ToJson(row.p_value)}};
      }
      AppendMember(std::move(row.name), std::move(entry), report[part.section]);
    }
  }
}

std::string TabulateFormula(const FitResult& fit, const ModelInfo& model,
                            const FormulaReply& formula, const std::vector<std::string>& outputs) {
  using enum NumberTable::Column;
  NumberTable table({""}, {kEstimate, kStdError, kZ, kLower, kUpper, kPValue}, fit.level,
                    fit.converged ? "estimate" : "last value");
  for (const FormulaReply::Report& report : formula.reports) {
    if (report.section != kCoefficients) continue;
    const std::vector<Coefficient> rows = RowsOf(fit, report);
    for (const Coefficient& row : absl::MakeSpan(rows).subspan(0, kMaxParameterRows))
      table.Add(row);
    table.AddRest(std::ssize(rows) - kMaxParameterRows);
  }
  NumberTable asked({""}, {kEstimate, kStdError, kLower, kUpper}, fit.level);
  for (const std::string& name : outputs) {
    if (fit.outputs.contains(name))
      asked.Add(model, name, Estimated::OfOutput(fit, name), kMaxOutputRows);
  }
  return absl::StrCat(table.Format(), TabulateSpreads(fit, formula),
                      outputs.empty() ? "" : "\n" + asked.Format());
}

}  // namespace gradport::client
