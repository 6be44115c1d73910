// Standard errors for the small parameters of a model that is too large for a dense Hessian, such
// as the slopes beside a factor of many levels.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/minimize.h"
#include "core/model/model.h"

namespace gradport::inference {

// In the result, the larger parameters are loose (see Uncertainty). It is empty unless the fit
// converged and some parameter is small enough. It adds a warning that says which errors are left
// out.
absl::StatusOr<Uncertainty> PartialUncertainty(const Model& model, const Objective& loss,
                                               const Solution& solution,
                                               const SearchOptions& options,
                                               std::vector<std::string>& warnings);

// Returns a loose direction that takes away the standard error of whatever depends on an element
// where `unknown` is not zero.
Vector LooseAlong(const Vector& unknown);

}  // namespace gradport::inference
