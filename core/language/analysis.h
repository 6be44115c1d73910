// What can be read off a model's source, without any array.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Adds the parameters to `needed`, and then what all those are made from. Sizes that stay as fitted
// no longer need the data that gave them.
std::vector<bool> NeededNodes(const FlatGraph& source, std::vector<bool> needed,
                              absl::FunctionRef<bool(int)> is_fitted);

bool TargetUses(const FlatGraph& source, const std::string& data);

// The parameters, and the names that `outputs` need once sizes are as fitted.
absl::StatusOr<std::set<std::string>> NamesForOutputs(const FlatGraph& source,
                                                      const std::vector<std::string>& outputs);

}  // namespace gradport
