#include "server/wire/legend.h"

#include <utility>

#include "core/base/status.h"

namespace gradport {
namespace {

absl::StatusOr<ArrayType> DenseTypeOf(const v1::Array& array, Tenant& tenant) {
  if (array.handle().empty()) return ReadType(array);
  GP_ASSIGN_OR_RETURN(const DeviceArrayPtr held, tenant.FindArray(array.handle()));
  return held->type;
}

absl::Status CheckLegendColumns(const v1::Array& array, Tenant& tenant) {
  const int columns = array.legend().columns_size();
  if (columns == 0) return absl::OkStatus();
  Shape shape(array.shape().begin(), array.shape().end());
  if (!array.has_csr()) {
    GP_ASSIGN_OR_RETURN(const ArrayType type, DenseTypeOf(array, tenant));
    shape = type.shape;
  }
  if (shape.size() == 2 && shape[1] == columns) return absl::OkStatus();
  return Invalid("the legend has ", columns, " columns, but the shape is ", ToString(shape));
}

}  // namespace

Legend ReadLegend(const v1::Legend& message) {
  Legend legend = {.labels = {message.labels().begin(), message.labels().end()}};
  for (const v1::Legend::Column& column : message.columns())
    legend.columns.push_back({column.name(), {column.labels().begin(), column.labels().end()}});
  return legend;
}

void WriteLegend(const Legend& legend, v1::Legend& message) {
  message.mutable_labels()->Assign(legend.labels.begin(), legend.labels.end());
  for (const auto& [name, labels] : legend.columns) {
    v1::Legend::Column& column = *message.add_columns();
    column.set_name(name);
    column.mutable_labels()->Assign(labels.begin(), labels.end());
  }
}

absl::StatusOr<Legend> ReadLegend(const v1::Array& array, Tenant& tenant) {
  if (!array.has_legend()) {
    if (array.handle().empty()) return Legend();
    GP_ASSIGN_OR_RETURN(const auto held, tenant.arrays.Find(array.handle()));
    return held->legend;
  }
  GP_RETURN_IF_ERROR(CheckLegendColumns(array, tenant));
  return ReadLegend(array.legend());
}

absl::Status AddLegend(const std::string& name, const v1::Array& array, Tenant& tenant,
                       Legends& legends) {
  absl::StatusOr<Legend> legend = ReadLegend(array, tenant);
  if (!legend.ok()) return At(legend.status(), "data `", name, "`");
  legends[name] = *std::move(legend);
  return absl::OkStatus();
}

absl::Status AddSlots(const WireArrays& inputs, Tenant& tenant, std::vector<Slot>& slots) {
  for (const auto& [name, array] : inputs) {
    GP_ASSIGN_OR_RETURN(ArrayType type, DenseTypeOf(array, tenant));
    absl::StatusOr<Legend> legend = ReadLegend(array, tenant);
    if (!legend.ok()) return At(legend.status(), Describe(Slot::Use::kInput, name));
    slots.push_back({.name = name, .type = std::move(type), .legend = *std::move(legend)});
  }
  return absl::OkStatus();
}

}  // namespace gradport
