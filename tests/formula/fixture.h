// Writes a formula's model over a table, and evaluates it at coefficients that have R's names.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "tests/formula/host_table.h"

namespace gradport::formula {

using Strings = std::vector<std::string>;
using Numbers = std::vector<double>;

class FormulaTest : public testing::Test {
 protected:
  testing::AssertionResult Load(const Request& request) {
    absl::StatusOr<Written> written = table_.Write(request);
    if (!written.ok()) return testing::AssertionFailure() << written.status();
    written_ = *std::move(written);
    absl::StatusOr<BuiltModel> model = table_.Build(written_.text);
    if (!model.ok()) return testing::AssertionFailure() << model.status() << "\n" << written_.text;
    model_ = *std::move(model);
    return testing::AssertionSuccess();
  }

  std::string Refusal(const Request& request, const ModelLimits& limits = {}) {
    return std::string(table_.Write(request, limits).status().message());
  }

  Strings Names(absl::string_view section = "coefficients") const {
    Strings names;
    for (const Report& report : written_.reports) {
      if (report.section == section)
        names.insert(names.end(), report.names.begin(), report.names.end());
    }
    std::erase(names, "");
    return names;
  }

  // `values` go by the names of coefficients, or of whole parameters. The others are 0.
  Numbers At(Value value, const std::map<std::string, Numbers>& values) const {
    reference::Arrays parameters;
    for (const gradport::Variable& variable : model_.variables) {
      if (variable.role != Role::kParam) continue;
      Numbers numbers(variable.input.elements());
      if (values.contains(variable.name)) numbers = values.at(variable.name);
      const auto report = std::ranges::find(written_.reports, variable.name, &Report::array);
      for (size_t k = 0; report != written_.reports.end() && k < report->names.size(); ++k) {
        if (values.contains(report->names[k])) numbers.at(k) = values.at(report->names[k])[0];
      }
      parameters[variable.name] = HostArray::FromDoubles(variable.input.type(), numbers);
    }
    const HostArray result = table_.Run(value, parameters);
    return {result.elements<double>().begin(), result.elements<double>().end()};
  }

  Value Output(const std::string& name) const {
    return std::ranges::find(model_.outputs, name, &NamedValue::name)->value;
  }

  // Of the design matrix.
  Numbers Column(const std::string& coefficient) const {
    return At(Output(written_.link_output), {{coefficient, {1}}});
  }

  HostTable table_;
  Written written_;
  BuiltModel model_;
};

}  // namespace gradport::formula
