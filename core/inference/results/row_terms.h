// Finds each row's part in a target, for robust errors, resampling and BIC.
#pragma once

#include <cstdint>

#include "core/inference/results/draft.h"

namespace gradport::inference {

// Returns the length of the longest first axis among the data that the target uses, or 0.
int64_t CountRows(const Model& model);

// The sample size for BIC. It is the number of rows, except that Cox's partial likelihood has a
// factor only for each event, and so counts those, as R does.
absl::StatusOr<int64_t> CountObservations(Model& model, const NamedArguments& inputs);

// Returns each row's term of the target. In general that is the target's derivative with respect to
// a weight on that row in every sum over rows. The result has no checks. Throws GraphError if the
// target has no such sum, or if one row's term depends on other rows.
Value RowTerms(Draft& draft);

// Returns the model's source with each row's term multiplied by new data called `weights`. Priors
// stay as they are, and the nodes keep their positions. Returns INVALID_ARGUMENT unless each other
// statement has one term for each row.
absl::StatusOr<FlatGraph> WithRowWeights(Model& model, const NamedArguments& inputs,
                                         const std::string& weights);

}  // namespace gradport::inference
