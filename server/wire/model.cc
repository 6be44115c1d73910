#include "server/wire/model.h"

#include <utility>

#include "core/base/status.h"
#include "core/inference/axes.h"
#include "core/language/labels.h"
#include "core/language/parser.h"
#include "core/model/sparse_data.h"
#include "server/wire/array.h"
#include "server/wire/fitted.h"
#include "server/wire/graph.h"
#include "server/wire/legend.h"

namespace gradport {
namespace {

// The enums of the contract and of the core list their cases in one order.
static_assert(v1::PlanOptions::Schedule_MAX == static_cast<int>(Schedule::kCpu));
static_assert(v1::PlanOptions::Scatter_MAX == static_cast<int>(ScatterStrategy::kGlobalAtomics));

template <typename Message>
absl::StatusOr<FlatGraph> ReadTextOrGraph(const Message& message, const ModelLimits& limits) {
  if (message.has_text()) return Parse(message.text(), limits);
  GP_RETURN_IF_ERROR(limits.nodes.Check(message.graph().nodes_size(), "nodes in the graph"));
  if (message.has_graph()) return ReadGraph(message.graph());
  return Invalid("a model needs text or a graph");
}

absl::StatusOr<PlanOptions> ReadOptions(const v1::PlanOptions& options) {
  if (!v1::PlanOptions::Schedule_IsValid(options.schedule()) ||
      !v1::PlanOptions::Scatter_IsValid(options.scatter())) {
    return Invalid("options: the schedule or the scatter strategy is unknown");
  }
  return PlanOptions{static_cast<Schedule>(options.schedule()),
                     static_cast<ScatterStrategy>(options.scatter())};
}

absl::Status ShardedSparse() { return Invalid("a sparse matrix cannot be sharded"); }

absl::Status AddData(const std::string& name, const v1::Array& array, ArrayLoader load,
                     BoundData& data) {
  if (!array.has_csr()) {
    GP_ASSIGN_OR_RETURN(data.arrays[name], load(array));
    return absl::OkStatus();
  }
  const auto load_part = [&](absl::string_view field, const v1::Array& part) {
    absl::StatusOr<DeviceArrayPtr> loaded = load(part);
    if (loaded.ok() && (*loaded)->shards != nullptr) loaded = ShardedSparse();
    return loaded.ok() ? loaded : At(loaded.status(), field);
  };
  GP_RETURN_IF_ERROR(CheckOneForm(array));
  CsrMatrix matrix;
  GP_ASSIGN_OR_RETURN(matrix.shape, ReadShape(array));
  GP_ASSIGN_OR_RETURN(matrix.row_starts, load_part("row_starts", array.csr().row_starts()));
  GP_ASSIGN_OR_RETURN(matrix.columns, load_part("columns", array.csr().columns()));
  GP_ASSIGN_OR_RETURN(matrix.values, load_part("values", array.csr().values()));
  return AddSparse(name, matrix, data);
}

// A graph may use any name, even those that hold the entries of a sparse matrix.
absl::Status CheckNameIsFree(const std::string& name, const BoundData& data) {
  const std::string matrix = name.substr(0, name.rfind('.'));
  if (data.sparse.contains(matrix) && (name == RowsName(matrix) || name == ColumnsName(matrix))) {
    return Invalid("the name `", name, "` belongs to the sparse matrix `", matrix, "`");
  }
  return absl::OkStatus();
}

void WriteAxis(const inference::Axis& axis, bool with_names, v1::ModelInfo::Axis& message) {
  message.set_codes_of(axis.codes_of);
  message.set_columns_of(axis.columns_of);
  message.set_rows(axis.rows);
  if (with_names) message.mutable_names()->Assign(axis.names.begin(), axis.names.end());
}

void WriteLayouts(const std::vector<ParameterLayout>& layouts, const inference::ParameterAxes& axes,
                  size_t max_names,
                  google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages) {
  for (const ParameterLayout& parameter : layouts) {
    v1::ModelInfo::Parameter& message = *messages.Add();
    message.set_name(parameter.name);
    message.mutable_shape()->Assign(parameter.type.shape.begin(), parameter.type.shape.end());
    message.set_flat_offset(parameter.flat_offset);
    message.set_flat_size(parameter.flat_size);
    for (const inference::Axis& axis : axes.at(parameter.name))
      WriteAxis(axis, axis.names.size() <= max_names, *message.add_axes());
  }
}

}  // namespace

absl::StatusOr<FlatGraph> ReadSource(const v1::InspectRequest& request, const ModelLimits& limits) {
  return ReadTextOrGraph(request, limits);
}

absl::StatusOr<DeviceArrayPtr> ReadResident(const v1::Array& array, Tenant& tenant) {
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(const Argument argument, ReadArray(array, tenant, scratch));
  const auto* resident = std::get_if<DeviceArrayPtr>(&argument);
  GP_ASSIGN_OR_RETURN(const bool sharded, tenant.Shards(TypeOf(argument), array.sharded()));
  if (resident != nullptr && (!sharded || (*resident)->shards != nullptr)) return *resident;
  const auto bytes = [&](ByteSink append) {
    if (resident == nullptr) return append(std::get<HostView>(argument).bytes);
    return Download(tenant.device, **resident, Order::kRowMajor, kMaxElements, append);
  };
  return tenant.Upload(TypeOf(argument), Order::kRowMajor, Form::kPlain, sharded, bytes);
}

absl::StatusOr<ModelParts> ReadDefinition(const v1::ModelDefinition& message, const Tenant& tenant,
                                          ArrayLoader load) {
  GP_ASSIGN_OR_RETURN(FlatGraph source, ReadTextOrGraph(message, tenant.limits.model));
  BoundData data = {.device = &tenant.device, .limits = tenant.limits.model};
  GP_ASSIGN_OR_RETURN(data.plan, ReadOptions(message.options()));
  GP_ASSIGN_OR_RETURN(data.default_float, ReadDType(message.dtype()));
  if (!IsFloat(data.default_float)) return Invalid("a model's dtype must be float64 or float32");
  data.integration = {{message.integrate().begin(), message.integrate().end()},
                      message.quadrature()};

  const std::vector<DeclaredName> names = NamesOf(source);
  for (const auto& [name, role] : names) {
    const auto given = message.data().find(name);
    if (given == message.data().end()) continue;
    const v1::Array& array = given->second;
    const bool refused = array.has_csr() && array.sharded() && tenant.ranks != nullptr;
    GP_RETURN_IF_ERROR(
        At(refused ? ShardedSparse() : AddData(name, array, load, data), "data `", name, "`"));
    data.legends[name] = ReadLegend(given->second.legend());
  }
  for (const auto& [name, role] : names) GP_RETURN_IF_ERROR(CheckNameIsFree(name, data));
  std::optional<DataFacts::Table> fitted;
  if (message.has_fitted()) {
    GP_ASSIGN_OR_RETURN(fitted, ReadFitted(message.fitted(), source));
  }
  return ModelParts{std::move(source), std::move(data), std::move(fitted)};
}

absl::StatusOr<std::shared_ptr<Model>> CreateModel(Tenant& tenant,
                                                   const v1::ModelDefinition& message) {
  const auto load = [&](const v1::Array& array) { return ReadResident(array, tenant); };
  GP_ASSIGN_OR_RETURN(ModelParts read, ReadDefinition(message, tenant, load));
  for (const auto& [name, array] : message.data()) {
    if (!read.data.arrays.contains(name)) continue;
    GP_RETURN_IF_ERROR(AddLegend(name, array, tenant, read.data.legends));
  }
  return Model::Create(std::move(read.source), std::move(read.data), read.fitted);
}

void WriteParameters(Model& model,
                     google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages,
                     size_t max_names) {
  WriteLayouts(model.parameters(), inference::DescribeAxes(model.joint()), max_names, messages);
}

void WriteArrays(Model& model, const Tenant& tenant, v1::ModelInfo& message) {
  const inference::ParameterAxes axes = inference::DescribeAxes(model.joint());
  WriteLayouts(model.parameters(), axes, SIZE_MAX, *message.mutable_parameters());
  WriteLayouts(model.integrated(), axes, SIZE_MAX, *message.mutable_integrated());
  // Any number of outputs may repeat one long list of labels.
  int64_t bytes_left = tenant.limits.message_bytes.most / 4;
  for (const inference::OutputAxes& output : inference::DescribeOutputs(model.joint())) {
    v1::ModelInfo::Parameter& entry = *message.add_output_axes();
    entry.set_name(output.name);
    entry.mutable_shape()->Assign(output.shape.begin(), output.shape.end());
    for (const auto& axis : output.axes) {
      v1::ModelInfo::Axis& written = *entry.add_axes();
      if (axis != nullptr) WriteAxis(*axis, bytes_left > 0, written);
      bytes_left -= static_cast<int64_t>(written.ByteSizeLong());
      if (bytes_left < 0) written.clear_names();
    }
  }
}

absl::Status KeepLegendsForStrings(const v1::ModelDefinition& given, Tenant& tenant,
                                   v1::ModelDefinition& stored) {
  GP_ASSIGN_OR_RETURN(const FlatGraph source, ReadTextOrGraph(given, tenant.limits.model));
  if (!HasStrings(source)) return absl::OkStatus();
  for (auto& [name, array] : *stored.mutable_data()) {
    GP_ASSIGN_OR_RETURN(const Legend legend, ReadLegend(given.data().at(name), tenant));
    if (legend != Legend()) WriteLegend(legend, *array.mutable_legend());
  }
  return absl::OkStatus();
}

}  // namespace gradport
