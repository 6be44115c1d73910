// What a model's source shows of its integrated parameters.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport::inference {

// The terms of the target that use no data, apart from sizes, and use one of `parameters`.
std::vector<int> PriorTerms(const FlatGraph& source, const std::set<std::string>& parameters);

// Those of `integrated` that have a distribution. The others, as in REML, are fixed effects under a
// flat prior.
std::set<std::string> GroupEffects(const FlatGraph& source,
                                   const std::vector<std::string>& integrated);

// The data that `outputs` use only to pick among group effects. New rows may have new groups there.
absl::StatusOr<std::set<std::string>> GroupingData(const FlatGraph& source,
                                                   const std::vector<std::string>& integrated,
                                                   const std::vector<std::string>& outputs);

}  // namespace gradport::inference
