// Converts what a model has learned from its data to and from the message Fitted, which clients
// keep for prediction.
#pragma once

#include "absl/status/statusor.h"
#include "core/model/model.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

absl::StatusOr<DataFacts::Table> ReadFitted(const v1::Fitted& message, const FlatGraph& source);
void WriteFitted(Model& model, Tenant& tenant, v1::Fitted& message);

}  // namespace gradport
