#include "client/cli/coefficients.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gradport/labels.h"

namespace gradport::client {
namespace {

using Texts = std::vector<std::string>;
using Column = NumberTable::Column;

Array Optional(const NamedArrays& arrays, const std::string& name) {
  return arrays.contains(name) ? arrays.at(name) : Array();
}

Shape IndexOf(const Shape& shape, int64_t position) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

std::string Heading(Column column, double level) {
  switch (column) {
    case Column::kStdError:
      return "std. error";
    case Column::kZ:
      return "z";
    case Column::kLower:
      return absl::StrCat(50 - 50 * level, "%");
    case Column::kUpper:
      return absl::StrCat(50 + 50 * level, "%");
    default:
      return "p-value";
  }
}

std::string Cell(Column column, const Coefficient& row) {
  const auto unless_nan = [](int digits, double number) {
    return std::isnan(number) ? "" : absl::StrFormat("%#.*g", digits, number);
  };
  switch (column) {
    case Column::kEstimate:
      return std::isnan(row.estimate) ? "NaN" : absl::StrFormat("%#.7g", row.estimate);
    case Column::kStdError:
      return unless_nan(4, row.std_error);
    case Column::kZ:
      return row.std_error > 0 ? absl::StrFormat("%.2f", row.estimate / row.std_error) : "";
    case Column::kLower:
      return unless_nan(5, row.lower);
    case Column::kUpper:
      return unless_nan(5, row.upper);
    default:
      if (std::isnan(row.p_value)) return "";
      return row.p_value < 1e-4 ? "<0.0001" : absl::StrFormat("%.4f", row.p_value);
  }
}

// Lines up the decimal points of a column, and puts its heading above their right end.
void AlignNumbers(size_t column, TextRows& rows) {
  const auto point = [](const std::string& text) { return std::min(text.find('.'), text.size()); };
  std::string heading = std::exchange(rows[0][column], "");
  size_t before = 0;
  size_t after = 0;
  for (const Texts& row : rows) {
    if (row.size() <= column) continue;
    before = std::max(before, point(row[column]));
    after = std::max(after, row[column].size() - point(row[column]));
  }
  const size_t width = std::max(before + after, heading.size());
  for (Texts& row : rows) {
    if (row.size() <= column) continue;
    if (before == 0) {
      row.erase(row.begin() + column);
    } else {
      row[column].insert(0, width - after - point(row[column]), ' ');
    }
  }
  if (before > 0) rows[0][column] = heading.insert(0, width - heading.size(), ' ');
}

void AddByPosition(const ModelInfo& model, const std::string& name, const Estimated& array,
                   int64_t most, NumberTable& table) {
  const ModelInfo::Parameter* known = FindArray(model, name);
  for (int64_t k = 0; k < std::min(array.size(), most); ++k) {
    const Shape index = IndexOf(array.shape(), k);
    Texts label;
    for (size_t axis = 0; known != nullptr && axis < known->axes.size(); ++axis) {
      const Texts& names = known->axes[axis].names;
      if (std::ssize(names) == array.shape()[axis]) label.push_back(names[index[axis]]);
    }
    table.Add({LabelledName({}, name, array.shape(), k), absl::StrJoin(label, ", ")},
              array.At(k, ""));
  }
  table.AddRest(array.size() - most);
}

std::string TabulateCodes(const TextLists& labels) {
  TextRows key;
  for (const auto& [column, own] : labels) {
    Texts codes;
    for (size_t k = 0; k < std::min<size_t>(own.size(), kMaxOutputRows); ++k) {
      codes.push_back(absl::StrCat(k, " = ", own[k]));
    }
    if (codes.size() < own.size()) codes.emplace_back("...");
    key.push_back({column, absl::StrJoin(codes, ", ")});
  }
  return key.empty() ? "" : "\n" + FormatTable(key);
}

}  // namespace

Estimated::Estimated(const Array& estimate, const Array& std_error, const Array& lower,
                     const Array& upper, const Array& p_value) {
  for (const Array* part : {&estimate, &std_error, &lower, &upper, &p_value}) {
    parts_.push_back(part->given() ? part->As(DType::kFloat64).value() : Array());
  }
}

Estimated Estimated::OfParameter(const FitResult& fit, const std::string& name) {
  return {fit.estimate.at(name), Optional(fit.std_error, name), Optional(fit.lower, name),
          Optional(fit.upper, name), Optional(fit.p_value, name)};
}

Estimated Estimated::OfOutput(const FitResult& fit, const std::string& name) {
  return {fit.outputs.at(name), Optional(fit.output_std_error, name),
          Optional(fit.output_lower, name), Optional(fit.output_upper, name),
          Optional(fit.output_p_value, name)};
}

Estimated Estimated::OfOutput(const Prediction& prediction, const std::string& name) {
  return {prediction.outputs.at(name), Optional(prediction.std_error, name),
          Optional(prediction.lower, name), Optional(prediction.upper, name)};
}

Coefficient Estimated::At(int64_t position, std::string name) const {
  const auto at = [&](int part) {
    return parts_[part].given() ? parts_[part].elements<double>()[position] : double{NAN};
  };
  return {std::move(name), at(0), at(1), at(2), at(3), at(4)};
}

NumberTable::NumberTable(Texts headings, std::vector<Column> columns, double level,
                         const std::string& estimate_heading)
    : columns_(std::move(columns)), texts_(headings.size()), rows_{std::move(headings)} {
  for (const Column column : columns_) {
    rows_[0].push_back(column == Column::kEstimate ? estimate_heading : Heading(column, level));
  }
}

void NumberTable::Add(Texts texts, const Coefficient& numbers) {
  for (const Column column : columns_) texts.push_back(Cell(column, numbers));
  rows_.push_back(std::move(texts));
}

void NumberTable::Add(const ModelInfo& model, const std::string& name, const Estimated& array,
                      int64_t most) {
  for (int64_t k = 0; k < std::min(array.size(), most); ++k) {
    Add(array.At(k, LabelledName(model, name, array.shape(), k)));
  }
  AddRest(array.size() - most);
}

void NumberTable::AddRest(int64_t count) {
  if (count > 0) rows_.push_back({absl::StrCat("... ", count, " more (--json prints all)")});
}

std::string NumberTable::Format() const {
  TextRows rows = rows_;
  for (size_t column = texts_ + columns_.size(); column-- > texts_;) AlignNumbers(column, rows);
  return FormatTable(rows);
}

std::string TabulateEstimates(const FitResult& fit, const ModelInfo& model, const Call& call) {
  using enum NumberTable::Column;
  NumberTable table({"", ""}, {kEstimate, kStdError, kZ, kLower, kUpper, kPValue}, fit.level,
                    fit.converged ? "estimate" : "last value");
  const auto add = [&](const std::string& name, const Estimated& array, int64_t most, bool apart) {
    if (apart) table.AddGap();
    AddByPosition(model, name, array, most, table);
  };
  for (const std::string& name : fit.parameters)
    add(name, Estimated::OfParameter(fit, name), kMaxParameterRows, false);
  for (const std::string& name : fit.integrated)
    add(name, Estimated::OfParameter(fit, name), kMaxOutputRows, true);
  for (const auto& [name, value] : fit.outputs)
    add(name, Estimated::OfOutput(fit, name), kMaxOutputRows, true);
  return table.Format() + TabulateCodes(call.labels);
}

}  // namespace gradport::client
