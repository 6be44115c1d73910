#include "client/cli/posterior.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/formula_results.h"
#include "gradport/labels.h"

namespace gradport::client {
namespace {

using Summarized = SampleSummary::Variable;

struct SummaryColumn {
  std::string heading;
  Array values;
  int digits = 4;  // Significant ones or, if `fixed`, those after the point.
  bool fixed = false;
};

std::vector<SummaryColumn> ColumnsOf(const Summarized& variable,
                                     const std::vector<double>& probabilities) {
  std::vector<SummaryColumn> columns = {{"mean", variable.mean}, {"sd", variable.sd}};
  for (size_t k = 0; k < probabilities.size(); ++k) {
    const double p = probabilities[k];
    if (p == 0.05 || p == 0.5 || p == 0.95)
      columns.push_back({absl::StrCat(100 * p, "%"), variable.quantiles.at(k)});
  }
  columns.insert(columns.end(), {{"mcse", variable.mcse, 2},
                                 {"ess_bulk", variable.ess_bulk, 0, true},
                                 {"ess_tail", variable.ess_tail, 0, true},
                                 {"r_hat", variable.r_hat, 3, true}});
  return columns;
}

// Adds a row for each of the first `most` elements that have a name.
void AddRows(const std::vector<SummaryColumn>& columns,
             absl::FunctionRef<std::string(int64_t)> name_at, int64_t most, TextRows& rows) {
  if (rows.empty()) {
    rows.push_back({""});
    for (const SummaryColumn& column : columns) rows[0].push_back(column.heading);
  }
  int64_t count = 0;
  for (int64_t k = 0; k < columns[0].values.size(); ++k) {
    const std::string name = name_at(k);
    if (name.empty() || ++count > most) continue;
    rows.push_back({name});
    for (const auto& [heading, values, digits, fixed] : columns) {
      const double value = values.elements<double>().at(k);
      rows.back().push_back(std::isnan(value) ? ""
                            : fixed           ? absl::StrFormat("%.*f", digits, value)
                                              : absl::StrFormat("%.*g", digits, value));
    }
  }
  if (count > most) rows.push_back({absl::StrCat("... ", count - most, " more")});
}

void AlignRight(TextRows& rows) {
  for (size_t column = 1; !rows.empty() && column < rows[0].size(); ++column) {
    size_t width = 0;
    for (const auto& row : rows)
      width = std::max(width, column < row.size() ? row[column].size() : 0);
    for (auto& row : rows) {
      if (column < row.size()) row[column].insert(0, width - row[column].size(), ' ');
    }
  }
}

// Of chains, and of draws in each.
const Shape& CountsOf(const SampleResult& found) { return found.draws.stats.at("lp").shape(); }

}  // namespace

std::string TabulatePosterior(const SampleResult& found, const ModelInfo& model,
                              const std::vector<FormulaReply::Report>& reports) {
  const SampleSummary& summary = found.summary;
  TextRows rows;
  for (const FormulaReply::Report& report : reports) {
    const auto variable = std::ranges::find(summary.variables, report.array, &Summarized::name);
    if (variable == summary.variables.end()) continue;  // It was not kept.
    const auto name_at = [&](int64_t k) { return ReportedName(report, k); };
    AddRows(ColumnsOf(*variable, summary.probabilities), name_at, kMaxParameterRows, rows);
  }
  const bool by_formula = !rows.empty();
  std::vector<std::string> hidden;
  for (const Summarized& variable : summary.variables) {
    if (std::ranges::count(reports, variable.name, &FormulaReply::Report::array) > 0) continue;
    const bool is_output = found.draws.outputs.contains(variable.name);
    if (by_formula && !is_output) {
      hidden.push_back(variable.name);
      continue;
    }
    const auto name_at = [&](int64_t k) {
      return LabelledName(model, variable.name, variable.mean.shape(), k);
    };
    AddRows(ColumnsOf(variable, summary.probabilities), name_at,
            is_output ? kMaxOutputRows : kMaxParameterRows, rows);
  }
  if (!hidden.empty()) rows.push_back({"Also in the draws: " + absl::StrJoin(hidden, ", ") + "."});
  AlignRight(rows);
  const Shape& counts = CountsOf(found);
  return absl::StrCat(FormatTable(rows), "\n",
                      FormatTable({{"draws", absl::StrFormat("%d in each of %d chain%s", counts[1],
                                                             counts[0], counts[0] == 1 ? "" : "s")},
                                   {"divergences", absl::StrCat(summary.divergences)},
                                   {"gradients", absl::StrFormat("%d in %.1f s", summary.gradients,
                                                                 summary.seconds)},
                                   {"device", summary.device}}));
}

Json ReportPosterior(const SampleResult& found) {
  const SampleSummary& summary = found.summary;
  const auto each = [&](Array Summarized::*field) {
    Json object = Json::object();
    for (const Summarized& variable : summary.variables)
      object[variable.name] = ToJson(variable.*field);
    return object;
  };
  Json quantiles = Json::object();
  for (const Summarized& variable : summary.variables) {
    for (size_t k = 0; k < summary.probabilities.size(); ++k) {
      quantiles[variable.name][absl::StrCat(summary.probabilities[k])] =
          ToJson(variable.quantiles.at(k));
    }
  }
  return {{"mean", each(&Summarized::mean)},
          {"sd", each(&Summarized::sd)},
          {"quantiles", quantiles},
          {"mcse", each(&Summarized::mcse)},
          {"r_hat", each(&Summarized::r_hat)},
          {"ess_bulk", each(&Summarized::ess_bulk)},
          {"ess_tail", each(&Summarized::ess_tail)},
          {"e_bfmi", ToJson(Array(summary.e_bfmi))},
          {"divergences", summary.divergences},
          {"at_max_tree_depth", summary.at_max_tree_depth},
          {"gradients", summary.gradients},
          {"warnings", summary.warnings},
          {"complete", found.complete},
          {"chains", CountsOf(found)[0]},
          {"draws", CountsOf(found)[1]},
          {"seconds", summary.seconds},
          {"device", summary.device}};
}

Json ReportByFormula(const SampleSummary& summary,
                     const std::vector<FormulaReply::Report>& reports) {
  Json sections = Json::object();
  for (const auto& [section, array, names] : reports) {
    const auto variable = std::ranges::find(summary.variables, array, &Summarized::name);
    if (variable == summary.variables.end()) continue;  // It was not kept.
    const std::vector<SummaryColumn> columns = ColumnsOf(*variable, summary.probabilities);
    for (int64_t k = 0; k < variable->mean.size(); ++k) {
      if (!names.empty() && names.at(k).empty()) continue;
      Json entry;
      for (const SummaryColumn& column : columns)
        entry[column.heading] = ToJson(Array(column.values.elements<double>().at(k)));
      if (names.empty()) {
        sections[section] = std::move(entry);
      } else {
        AppendMember(names[k], std::move(entry), sections[section]);
      }
    }
  }
  return sections;
}

}  // namespace gradport::client
