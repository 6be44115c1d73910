// Reads from a model's source which of its integrated parameters are group effects, and which data
// picks among them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport::inference {

// Returns the terms of the target that use one of `parameters` and no data, apart from sizes.
std::vector<int> PriorTerms(const FlatGraph& source, const std::set<std::string>& parameters);

// Returns those of `integrated` that have a distribution. The others are fixed effects under a flat
// prior, as in REML.
std::set<std::string> GroupEffects(const FlatGraph& source,
                                   const std::vector<std::string>& integrated);

// Returns the data that `outputs` use only to index group effects. New rows may have new groups in
// those columns.
absl::StatusOr<std::set<std::string>> GroupingData(const FlatGraph& source,
                                                   const std::vector<std::string>& integrated,
                                                   const std::vector<std::string>& outputs);

}  // namespace gradport::inference
