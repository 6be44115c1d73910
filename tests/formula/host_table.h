// A table in host memory, whose models run in the reference interpreter.
#pragma once

#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/formula/formula.h"
#include "core/language/build.h"
#include "core/language/parser.h"
#include "tests/reference/interpreter.h"

namespace gradport::formula {

class HostTable {
 public:
  void Add(const std::string& name, HostArray array, Legend legend = {}) {
    arrays_[name] = std::move(array);
    legends_[name] = std::move(legend);
  }
  void AddNumbers(const std::string& name, const std::vector<double>& numbers,
                  DType dtype = DType::kFloat64) {
    Add(name, HostArray::FromDoubles({dtype, {std::ssize(numbers)}}, numbers));
  }
  void AddText(const std::string& name, const std::vector<double>& codes,
               std::vector<std::string> labels) {
    AddNumbers(name, codes, DType::kInt32);
    legends_[name].labels = std::move(labels);
  }

  // Both steps, as a client takes them.
  absl::StatusOr<Written> Write(Request request, const ModelLimits& limits = {}) const {
    for (const auto& [name, array] : arrays_) request.header.push_back(name);
    GP_ASSIGN_OR_RETURN(const Columns columns, ColumnsInUse(request, limits));
    Table table = {.read = [&](const std::string& name) { return arrays_.at(name); },
                   .evaluate = [&](const std::string& text) { return Outputs(text); }};
    for (const std::string& name : columns.all)
      table.columns[name] = {arrays_.at(name).type, legends_.at(name)};
    return formula::Write(request, table, limits);
  }

  absl::StatusOr<BuiltModel> Build(const std::string& text) const {
    BuildOptions options;
    for (const auto& [name, array] : arrays_) options.data[name] = array.type;
    options.legends = &legends_;
    options.evaluate = [&](Value value) { return Run(value); };
    GP_ASSIGN_OR_RETURN(const FlatGraph source, Parse(text));
    return gradport::Build(source, options);
  }

  HostArray Run(Value value, reference::Arrays parameters = {}) const {
    parameters.insert(arrays_.begin(), arrays_.end());
    return reference::Interpret({value}, parameters).values[0];
  }

 private:
  absl::StatusOr<std::vector<HostArray>> Outputs(const std::string& text) const {
    GP_ASSIGN_OR_RETURN(const BuiltModel model, Build(text));
    std::vector<HostArray> arrays;
    arrays.reserve(model.outputs.size());
    for (const NamedValue& output : model.outputs) arrays.push_back(Run(output.value));
    return arrays;
  }

  reference::Arrays arrays_;
  Legends legends_;
};

}  // namespace gradport::formula
