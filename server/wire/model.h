// Models between their messages and the core's types.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/model/model.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

absl::StatusOr<FlatGraph> ReadSource(const v1::InspectRequest& request, const ModelLimits& limits);

// A dense array that is inline or among the tenant's, on its device or sharded.
absl::StatusOr<DeviceArrayPtr> ReadResident(const v1::Array& array, Tenant& tenant);

// The arguments of Model::Create.
struct ModelParts {
  FlatGraph source;
  BoundData data;
  std::optional<DataFacts::Table> fitted;
};

// Puts a dense array on the tenant's device.
using ArrayLoader = absl::FunctionRef<absl::StatusOr<DeviceArrayPtr>(const v1::Array&)>;

// `load` gets only the arrays that the model names. Legends are those in the message itself.
absl::StatusOr<ModelParts> ReadDefinition(const v1::ModelDefinition& message, const Tenant& tenant,
                                          ArrayLoader load);

// A model with no handle, whose data is inline or among the tenant's arrays.
absl::StatusOr<std::shared_ptr<Model>> CreateModel(Tenant& tenant,
                                                   const v1::ModelDefinition& message);

// An axis with more than `max_names` positions gets no names.
void WriteParameters(Model& model,
                     google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages,
                     size_t max_names = SIZE_MAX);
// The parameters, those that are integrated out, and the outputs' axes.
void WriteArrays(Model& model, const Tenant& tenant, v1::ModelInfo& message);

// A job's stored request has no legends, unless the model has strings, which need them.
absl::Status KeepLegendsForStrings(const v1::ModelDefinition& given, Tenant& tenant,
                                   v1::ModelDefinition& stored);

}  // namespace gradport
