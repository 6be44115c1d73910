// Checks a query against the names in a model, and turns it into options for Build.
#pragma once

#include "absl/status/statusor.h"
#include "core/language/build.h"
#include "core/model/bound_data.h"
#include "core/model/query.h"

namespace gradport {

// The options that every build over `data` starts from. `data` must outlive them.
BuildOptions OptionsFor(const BoundData& data);

// The options for building `source` at one point of `query`. Refuses a query that lacks a
// parameter, names an array that the model does not take, or makes contradictory choices.
absl::StatusOr<BuildOptions> OptionsFor(const BoundData& data, const FlatGraph& source,
                                        const Query& query);

}  // namespace gradport
