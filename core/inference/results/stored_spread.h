// A fit's uncertainty as named arrays, which a client keeps and sends back to predict. They are in
// natural units and by parameter, so they still apply after outputs are added to the model.
//
//   root NAME, loose NAME   The columns of Uncertainty, each as a row over the parameter's
//   elements. precision rows, precision columns, precision values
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
// The parameters `names` are those of `conditional`, and are elementwise.
absl::Status StoreEffects(const Quantities& quantities, const std::set<std::string>& names,
                          const Conditional& conditional, NamedHostArrays& stored);

// For a point of `parts` in natural units. The parameters that `stored` says nothing of are loose,
// and are added to `unknown`. INVALID_ARGUMENT if it does not suit the parts.
absl::StatusOr<Spread> LoadSpread(const NamedHostArrays& stored, const std::vector<Part>& parts,
                                  std::vector<std::string>& unknown);

}  // namespace gradport::inference
