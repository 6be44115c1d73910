#include "server/jobs/columns.h"

#include <utility>

namespace gradport::jobs {

void AddColumns(v1::ModelInfo::Parameter array, ColumnArrays& arrays) {
  for (v1::ModelInfo::Axis& axis : *array.mutable_axes()) {
    if (axis.names_size() > kMostLabels) axis.clear_names();
  }
  array.clear_flat_offset();
  array.clear_flat_size();
  *arrays.Add() = std::move(array);
}

void AddColumns(const std::string& name, const Shape& shape, const v1::ModelInfo& model,
                ColumnArrays& arrays) {
  v1::ModelInfo::Parameter array;
  for (const v1::ModelInfo::Parameter& output : model.output_axes()) {
    if (output.name() == name) array = output;
  }
  array.set_name(name);
  array.mutable_shape()->Assign(shape.begin(), shape.end());
  AddColumns(std::move(array), arrays);
}

void AddReports(const Reports& reports, v1::Job& job) {
  for (const v1::FormulaResponse::Report& report : reports) {
    if (report.names_size() <= kMostLabels) *job.add_reports() = report;
  }
}

}  // namespace gradport::jobs
