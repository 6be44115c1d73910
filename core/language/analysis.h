// Questions about a model that its flat graph answers, before any array is known.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Marks in `needed` every parameter, and every node that a marked node depends on. A size for which
// `is_fitted` holds is already known, so the data that it came from is not marked.
std::vector<bool> NeededNodes(const FlatGraph& source, std::vector<bool> needed,
                              absl::FunctionRef<bool(int)> is_fitted);

// Whether the target, or the result of a bare expression, depends on the data of this name.
bool TargetUses(const FlatGraph& source, const std::string& data);

// The names of all parameters, and of the other arrays that a fitted model needs for `outputs`.
absl::StatusOr<std::set<std::string>> NamesForOutputs(const FlatGraph& source,
                                                      const std::vector<std::string>& outputs);

}  // namespace gradport
