// Fills in a fit's estimates, standard errors and covariance, at the point where it ended.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/fit.h"

namespace gradport::inference {

// Returns the quantities of a fit: `outputs`, and all the parameters, the integrated ones too. It
// refuses a result that would be too large.
absl::StatusOr<Quantities> QuantitiesOf(Model& model, const FitOptions& options,
                                        const std::vector<std::string>& outputs);

// Adds the estimates at `result.flat`. `conditional` is the distribution of the integrated
// parameters there, or null. If an output fails at that point, all outputs are left out with a
// warning.
absl::Status AddEstimates(Model& model, const Quantities& quantities,
                          const Conditional* conditional, std::optional<Uncertainty> uncertainty,
                          const FitOptions& options, FitResult& result);

}  // namespace gradport::inference
