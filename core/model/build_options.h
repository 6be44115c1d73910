// Matches a query against a model's names.
#pragma once

#include "absl/status/statusor.h"
#include "core/language/build.h"
#include "core/model/bound_data.h"
#include "core/model/query.h"

namespace gradport {

// The options that every build over `data` starts from. `data` outlives them.
BuildOptions OptionsFor(const BoundData& data);

// What to build `source` with, for one point of `query`. Refuses arrays that are missing or have
// no place in the model, and choices that contradict each other.
absl::StatusOr<BuildOptions> OptionsFor(const BoundData& data, const FlatGraph& source,
                                        const Query& query);

}  // namespace gradport
