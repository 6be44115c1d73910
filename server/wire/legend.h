// Reads and writes legends. An array that is given by handle has the legend of its upload, unless
// its message has one.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/query.h"
#include "server/wire/array.h"

namespace gradport {

Legend ReadLegend(const v1::Legend& message);
void WriteLegend(const Legend& legend, v1::Legend& message);

// Returns an empty legend for an array that has none.
absl::StatusOr<Legend> ReadLegend(const v1::Array& array, Tenant& tenant);

// Reads the legend of the data array `name` into `legends`.
absl::Status AddLegend(const std::string& name, const v1::Array& array, Tenant& tenant,
                       Legends& legends);

// Appends a slot with the name, type and legend of each input, as Model::Warnings takes them.
absl::Status AddSlots(const WireArrays& inputs, Tenant& tenant, std::vector<Slot>& slots);

}  // namespace gradport
