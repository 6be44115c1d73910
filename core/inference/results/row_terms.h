// Finds the rows in a target.
#pragma once

#include <cstdint>

#include "core/inference/results/draft.h"

namespace gradport::inference {

// The longest first axis of the data that the target uses, or 0.
int64_t CountRows(const Model& model);

// The sample size for BIC. It is the number of rows, except that Cox's partial likelihood has a
// factor only for each event, and so counts those, as R does.
absl::StatusOr<int64_t> CountObservations(Model& model, const NamedArguments& inputs);

// For each row, the target's slope in a weight on that row's part of every sum over rows. In a
// plain sum that is the row's term. It has no checks. Throws GraphError if the target has no such
// sum, or its rows do not stand alone.
Value RowTerms(Draft& draft);

// `source` with each of its terms that has a row for each of `rows` multiplied by new data called
// `weights`. The nodes keep their positions. INVALID_ARGUMENT if the rows are not such terms.
absl::StatusOr<FlatGraph> WithRowWeights(Model& model, const NamedArguments& inputs,
                                         const std::string& weights);

}  // namespace gradport::inference
