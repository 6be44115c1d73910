// From the point where a fit ended to the arrays of its result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/fit.h"

namespace gradport::inference {

// Of all the parameters, the integrated ones too. Refuses a result that would be too large.
absl::StatusOr<Quantities> QuantitiesOf(Model& model, const FitOptions& options,
                                        const std::vector<std::string>& outputs);

// At `result.flat`, where the integrated parameters, if any, have `conditional`. An output that
// fails there costs only the outputs, and adds a warning.
absl::Status AddEstimates(Model& model, const Quantities& quantities,
                          const Conditional* conditional, std::optional<Uncertainty> uncertainty,
                          const FitOptions& options, FitResult& result);

}  // namespace gradport::inference
