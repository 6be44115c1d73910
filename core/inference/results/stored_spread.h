// A fit's uncertainty as named arrays, which a client keeps and sends back to predict. They are in
// natural units and by parameter, so they still apply after outputs are added to the model.
//
//   root NAME, loose NAME   The columns of Uncertainty, each as a row over a parameter's elements.
//   precision rows, precision columns, precision values
//                           The lower triangle of the integrated parameters' conditional precision.
//   place NAME              Where an integrated parameter's elements start in that matrix.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/estimates.h"

namespace gradport::inference {

using NamedHostArrays = std::map<std::string, HostArray>;

void StoreShared(const Estimate& parameter, NamedHostArrays& stored);
// Stores the precision of `conditional`, whose parameters are `names`. Each of their elements must
// depend only on its own unconstrained number.
absl::Status StoreEffects(const Quantities& quantities, const std::set<std::string>& names,
                          const Conditional& conditional, NamedHostArrays& stored);

// Reads the arrays back, for a point in natural units that has these `parts`. A parameter that
// `stored` lacks becomes loose (see Uncertainty), and is added to `unknown`. Returns
// INVALID_ARGUMENT if the arrays do not suit the parts.
absl::StatusOr<Spread> LoadSpread(const NamedHostArrays& stored, const std::vector<Part>& parts,
                                  std::vector<std::string>& unknown);

}  // namespace gradport::inference
