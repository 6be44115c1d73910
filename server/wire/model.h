// Converts models between their messages and the core's types.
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

// Reads a dense array that is inline or a handle, and uploads or shards it if necessary.
absl::StatusOr<DeviceArrayPtr> ReadResident(const v1::Array& array, Tenant& tenant);

// The arguments of Model::Create.
struct ModelParts {
  FlatGraph source;
  BoundData data;
  std::optional<DataFacts::Table> fitted;
};

// Puts a dense array on the tenant's device.
using ArrayLoader = absl::FunctionRef<absl::StatusOr<DeviceArrayPtr>(const v1::Array&)>;

// Reads a definition. `load` is called only for the arrays that the model uses. Only legends in the
// message itself are read, and not those of uploaded arrays.
absl::StatusOr<ModelParts> ReadDefinition(const v1::ModelDefinition& message, const Tenant& tenant,
                                          ArrayLoader load);

// Compiles a model whose data is inline or given by handle. The model itself gets no handle.
absl::StatusOr<std::shared_ptr<Model>> CreateModel(Tenant& tenant,
                                                   const v1::ModelDefinition& message);

// Describes the parameters that are not integrated out. An axis with more than `max_names`
// positions gets no names.
void WriteParameters(Model& model,
                     google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages,
                     size_t max_names = SIZE_MAX);
// Fills in the message's `parameters`, `integrated` and `output_axes`.
void WriteArrays(Model& model, const Tenant& tenant, v1::ModelInfo& message);

// Copies the data's legends from `given` into `stored`, a job's request as it is kept on disk. It
// does so only if the model has string literals, which need legends to find their codes.
absl::Status KeepLegendsForStrings(const v1::ModelDefinition& given, Tenant& tenant,
                                   v1::ModelDefinition& stored);

}  // namespace gradport
