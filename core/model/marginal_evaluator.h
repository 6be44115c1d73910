// Answers a query about a model with integrated parameters, one point after another.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/model/integral.h"

namespace gradport {

// Reduces `query` to a query for the value at one point. Queries with the same reduction share an
// Integral.
Query IntegralQuery(const Query& query);

// `outline` is the formulation of `query` with the integral's `modes` appended to its slots. It
// supplies the captions and warnings, and is never run.
absl::StatusOr<std::shared_ptr<const Evaluator>> MarginalEvaluatorFor(
    const Query& query, Formulation outline, std::shared_ptr<const Integral> integral,
    Formulating formulate);

}  // namespace gradport
