// Reads models, and binds them to their data.

#include <utility>

#include "core/base/status.h"
#include "core/language/analysis.h"
#include "core/language/grouping.h"
#include "core/language/parser.h"
#include "server/axes.h"
#include "server/base/hash.h"
#include "server/fitted.h"
#include "server/handlers.h"
#include "server/wire_array.h"
#include "server/wire_graph.h"

namespace gradport {
namespace {

// The enums of the contract and of the core list their cases in one order.
static_assert(v1::PlanOptions::Schedule_MAX == static_cast<int>(Schedule::kCpu));
static_assert(v1::PlanOptions::Scatter_MAX == static_cast<int>(ScatterStrategy::kGlobalAtomics));
static_assert(v1::InspectResponse::Role_MAX - 1 == static_cast<int>(Role::kUndeclared));

template <typename Message>
absl::StatusOr<FlatGraph> ReadSource(const Message& message, const ModelLimits& limits) {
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

absl::StatusOr<DeviceArrayPtr> ReadResident(const v1::Array& array, Tenant& tenant) {
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(const Argument argument, ReadArray(array, tenant, scratch));
  if (const auto* host = std::get_if<HostView>(&argument)) return Upload(tenant.device, *host);
  return std::get<DeviceArrayPtr>(argument);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Model>> CreateModel(Tenant& tenant,
                                                   const v1::ModelDefinition& definition) {
  GP_ASSIGN_OR_RETURN(FlatGraph source, ReadSource(definition, tenant.limits.model));
  BoundData data = {.device = &tenant.device, .limits = tenant.limits.model};
  GP_ASSIGN_OR_RETURN(data.plan, ReadOptions(definition.options()));
  GP_ASSIGN_OR_RETURN(data.default_float, ReadDType(definition.dtype()));
  if (!IsFloat(data.default_float)) return Invalid("a model's dtype must be float64 or float32");

  for (const auto& [name, role] : NamesOf(source)) {
    const auto given = definition.data().find(name);
    if (given == definition.data().end()) continue;
    const absl::StatusOr<DeviceArrayPtr> array = ReadResident(given->second, tenant);
    if (!array.ok()) return At(array.status(), "data `", name, "`");
    data.arrays[name] = *array;
  }
  std::optional<DataFacts::Table> fitted;
  if (definition.has_fitted()) {
    GP_ASSIGN_OR_RETURN(fitted, ReadFitted(definition.fitted(), source));
  }
  return Model::Create(std::move(source), std::move(data), fitted);
}

absl::Status Handle(Tenant& tenant, const v1::InspectRequest& request, v1::InspectResponse& reply) {
  GP_ASSIGN_OR_RETURN(const FlatGraph source, ReadSource(request, tenant.limits.model));
  const std::vector<std::string> outputs(request.only_outputs().begin(),
                                         request.only_outputs().end());
  GP_ASSIGN_OR_RETURN(const std::set<std::string> needed, NamesForOutputs(source, outputs));
  const std::set<std::string> only_groups = OnlyGroups(source);
  for (const auto& [name, role] : NamesOf(source)) {
    if (!outputs.empty() && !needed.contains(name)) continue;
    v1::InspectResponse::Name& entry = *reply.add_names();
    entry.set_name(name);
    entry.set_only_groups(only_groups.contains(name));
    entry.set_role(static_cast<v1::InspectResponse::Role>(static_cast<int>(role) + 1));
  }
  for (const FlatOutput& output : source.outputs) reply.add_outputs(output.name);
  return absl::OkStatus();
}

absl::Status Handle(Tenant& tenant, const v1::ModelDefinition& request, v1::ModelInfo& reply) {
  reply.set_handle(HashOf("model", request));
  absl::StatusOr<std::shared_ptr<Model>> found = tenant.models.Find(reply.handle());
  if (!found.ok()) {
    GP_RETURN_IF_ERROR(tenant.MakeRoomForHandle());
    found = CreateModel(tenant, request);
  }
  GP_RETURN_IF_ERROR(found.status());
  const std::shared_ptr<Model> model = tenant.models.Add(reply.handle(), *found);

  for (const ParameterLayout& parameter : model->parameters()) {
    v1::ModelInfo::Parameter& entry = *reply.add_parameters();
    entry.set_name(parameter.name);
    entry.mutable_shape()->Assign(parameter.type.shape.begin(), parameter.type.shape.end());
    entry.set_flat_offset(parameter.flat_offset);
    entry.set_flat_size(parameter.flat_size);
    reply.set_flat_size(parameter.flat_offset + parameter.flat_size);
  }
  DescribeAxes(*model, reply);
  for (const FlatOutput& output : model->source().outputs) reply.add_outputs(output.name);
  reply.set_device(tenant.device.info().name);
  return absl::OkStatus();
}

}  // namespace gradport
