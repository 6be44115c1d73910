// Answers a query about a model with integrated parameters, one point after another.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/model/integral.h"

namespace gradport {

// The query for the value at one of the points of `query`, by which its Integral is found.
Query IntegralQuery(const Query& query);

// `outline` is the formulation of `query` with the integral's modes after its slots.
absl::StatusOr<std::shared_ptr<const Evaluator>> MarginalEvaluatorFor(
    const Query& query, Formulation outline, std::shared_ptr<const Integral> integral,
    Formulating formulate);

}  // namespace gradport
