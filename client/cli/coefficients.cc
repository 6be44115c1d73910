#include "client/cli/coefficients.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/print.h"

namespace gradport::client {
namespace {

using Texts = std::vector<std::string>;

// A table is for a look. JSON has everything.
constexpr int64_t kMaxParameterRows = 60;
constexpr int64_t kMaxOutputRows = 10;

Shape IndexOf(const Shape& shape, int64_t position) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

// Empty if the inputs have no name for each position.
Texts NamesAlong(const ModelInfo::Axis& axis, int64_t size, const Call& call) {
  const auto find = [](const TextLists& lists, const std::string& key) {
    return lists.contains(key) ? lists.at(key) : Texts();
  };
  for (const Texts& names :
       {find(call.labels, axis.codes_of), find(call.columns, axis.columns_of), axis.names}) {
    if (std::ssize(names) == size) return names;
  }
  return {};
}

// The name, its label, the estimate, its standard error and their ratio.
void AddRows(const std::string& name, const Array& estimate, const NamedArrays& errors,
             const std::vector<Texts>& axes, int64_t max_rows, TextRows& rows) {
  const Array values = estimate.As(DType::kFloat64).value();
  for (int64_t k = 0; k < std::min(values.size(), max_rows); ++k) {
    const Shape index = IndexOf(values.shape(), k);
    Texts label;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (!axes[axis].empty()) label.push_back(axes[axis][index[axis]]);
    }
    const double value = values.elements<double>()[k];
    Texts& row =
        rows.emplace_back(Texts{ElementName(name, values.shape(), k), absl::StrJoin(label, ", "),
                                absl::StrFormat("%#.7g", value)});
    if (!errors.contains(name)) continue;
    const double error = errors.at(name).elements<double>()[k];
    if (std::isnan(error)) continue;
    row.push_back(absl::StrFormat("%#.4g", error));
    if (error > 0) row.push_back(absl::StrFormat("%.2f", value / error));
  }
  if (values.size() > max_rows) {
    rows.push_back(
        {absl::StrCat("... ", values.size() - max_rows, " more"), "(--json prints all)"});
  }
}

// Lines up the decimal points of a column, and puts its heading above their right end.
void AlignNumbers(size_t column, const std::string& heading, TextRows& rows) {
  const auto point = [](const std::string& text) { return std::min(text.find('.'), text.size()); };
  size_t before = 0;
  size_t after = 0;
  for (const Texts& row : rows) {
    if (row.size() <= column) continue;
    before = std::max(before, point(row[column]));
    after = std::max(after, row[column].size() - point(row[column]));
  }
  if (before == 0) return;
  const size_t width = std::max(before + after, heading.size());
  for (Texts& row : rows) {
    if (row.size() > column) row[column].insert(0, width - after - point(row[column]), ' ');
  }
  rows[0].push_back(std::string(width - heading.size(), ' ') + heading);
}

}  // namespace

std::string ElementName(const std::string& name, const Shape& shape, int64_t position) {
  if (shape.empty()) return name;
  return absl::StrCat(name, "[", absl::StrJoin(IndexOf(shape, position), ", "), "]");
}

std::string TabulateEstimates(const FitResult& fit, const ModelInfo& model, const Call& call) {
  TextRows rows = {{"", ""}};
  for (const std::string& name : fit.parameters) {
    std::vector<Texts> axes;
    const auto declared = std::ranges::find(model.parameters, name, &ModelInfo::Parameter::name);
    for (size_t k = 0; declared != model.parameters.end() && k < declared->axes.size(); ++k) {
      axes.push_back(NamesAlong(declared->axes[k], declared->shape[k], call));
    }
    AddRows(name, fit.estimate.at(name), fit.std_error, axes, kMaxParameterRows, rows);
  }
  for (const auto& [name, value] : fit.outputs) {
    rows.emplace_back();
    AddRows(name, value, fit.output_std_error, {}, kMaxOutputRows, rows);
  }
  AlignNumbers(2, fit.converged ? "estimate" : "last value", rows);
  AlignNumbers(3, "std. error", rows);
  AlignNumbers(4, "z", rows);

  TextRows key;
  for (const auto& [column, labels] : call.labels) {
    Texts codes;
    for (size_t k = 0; k < std::min<size_t>(labels.size(), kMaxOutputRows); ++k) {
      codes.push_back(absl::StrCat(k, " = ", labels[k]));
    }
    if (codes.size() < labels.size()) codes.emplace_back("...");
    key.push_back({column, absl::StrJoin(codes, ", ")});
  }
  return absl::StrCat(FormatTable(rows), key.empty() ? "" : "\n", FormatTable(key));
}

}  // namespace gradport::client
