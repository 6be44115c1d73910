// Compiles models, and answers questions about them.

#include "core/base/status.h"
#include "core/inference/results/effect_roles.h"
#include "core/language/analysis.h"
#include "core/language/grouping.h"
#include "server/base/hash.h"
#include "server/handlers/handlers.h"
#include "server/wire/fitted.h"
#include "server/wire/model.h"

namespace gradport {

// The contract and the core list the roles in one order.
static_assert(v1::InspectResponse::Role_MAX - 1 == static_cast<int>(Role::kUndeclared));

absl::Status Handle(Tenant& tenant, const v1::InspectRequest& request, v1::InspectResponse& reply) {
  GP_ASSIGN_OR_RETURN(const FlatGraph source, ReadSource(request, tenant.limits.model));
  const std::vector<std::string> outputs(request.only_outputs().begin(),
                                         request.only_outputs().end());
  GP_ASSIGN_OR_RETURN(const std::set<std::string> needed, NamesForOutputs(source, outputs));
  const std::set<std::string> only_groups = OnlyGroups(source);
  GP_ASSIGN_OR_RETURN(
      const std::set<std::string> grouping,
      inference::GroupingData(source, {request.integrate().begin(), request.integrate().end()},
                              outputs));
  for (const auto& [name, role] : NamesOf(source)) {
    if (!outputs.empty() && !needed.contains(name)) continue;
    v1::InspectResponse::Name& entry = *reply.add_names();
    entry.set_name(name);
    entry.set_only_groups(only_groups.contains(name));
    entry.set_takes_new_labels(grouping.contains(name));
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

  WriteArrays(*model, tenant, reply);
  reply.set_flat_size(model->flat_size());
  for (const FlatOutput& output : model->source().outputs) reply.add_outputs(output.name);
  reply.set_device(tenant.device.info().name);
  for (const std::string& warning : model->Warnings()) reply.add_warnings(warning);
  return absl::OkStatus();
}

absl::Status Handle(Tenant& tenant, const v1::GetFittedRequest& request, v1::Fitted& reply) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  WriteFitted(*model, tenant, reply);
  return absl::OkStatus();
}

}  // namespace gradport
