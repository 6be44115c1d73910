// Legends from their messages, or from the uploads that brought them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/query.h"
#include "server/wire/array.h"

namespace gradport {

Legend ReadLegend(const v1::Legend& message);
void WriteLegend(const Legend& legend, v1::Legend& message);

// Empty for an array that has none.
absl::StatusOr<Legend> ReadLegend(const v1::Array& array, Tenant& tenant);

// For the data called `name`.
absl::Status AddLegend(const std::string& name, const v1::Array& array, Tenant& tenant,
                       Legends& legends);

// The name, type and legend of each input, for Model::Warnings.
absl::Status AddSlots(const WireArrays& inputs, Tenant& tenant, std::vector<Slot>& slots);

}  // namespace gradport
