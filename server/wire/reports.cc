#include "server/wire/reports.h"

#include <set>
#include <string>
#include <vector>

namespace gradport {
namespace {

void AddReportedOutputs(const Reports& reports, const FlatGraph& source,
                        std::vector<std::string>& outputs) {
  std::set<std::string> missing;
  for (const auto& report : reports) missing.insert(report.array());
  for (const std::string& name : outputs) missing.erase(name);
  for (const FlatOutput& output : source.outputs) {
    if (missing.contains(output.name)) outputs.push_back(output.name);
  }
}

}  // namespace

inference::GivenNames CoefficientNames(const Reports& reports) {
  inference::GivenNames names;
  for (const auto& report : reports) {
    if (report.section() == "coefficients")
      names[report.array()].assign(report.names().begin(), report.names().end());
  }
  return names;
}

void ApplyReports(const Reports& reports, const FlatGraph& source, inference::FitOptions& options) {
  AddReportedOutputs(reports, source, options.outputs);
  options.names = CoefficientNames(reports);
  if (!reports.empty()) options.allow_bounds = true;
}

void ApplyReports(const Reports& reports, const FlatGraph& source,
                  sampling::SampleOptions& options) {
  AddReportedOutputs(reports, source, options.quantities.outputs);
  options.names = CoefficientNames(reports);
}

}  // namespace gradport
