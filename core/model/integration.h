// Checks what a model is asked to integrate out.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/language/build.h"
#include "core/model/bound_data.h"
#include "core/model/query.h"

namespace gradport {

// Checks the names, the quadrature and the dtype, none of which needs the model to be built.
absl::Status CheckIntegration(const FlatGraph& source, const BoundData& data);
absl::Status CheckIntegratedSize(int64_t elements);

// Refuses a query that gives an integrated parameter, or differentiates by one.
absl::Status CheckNoneIntegrated(const Query& query, const Integration& integration);

// Returns an input slot for each integrated parameter, on its unconstrained scale. Refuses a model
// in which the bounds of another parameter depend on an integrated one.
absl::StatusOr<std::vector<Slot>> ModeSlots(const FlatGraph& source, const BoundData& data,
                                            const DataFacts& facts);

}  // namespace gradport
