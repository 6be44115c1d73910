// Finds nodes in a model's source, and follows what is computed from what.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/language/flat_graph.h"

namespace gradport::inference {

// Returns the `param` node of that name, or null.
const FlatNode* FindDeclaration(const FlatGraph& source, const std::string& name);

// Whether a declaration has `lower=` or `upper=`.
bool HasBounds(const FlatNode& declaration);

// For each node, whether it is one of `roots`, or one of them is computed from it.
std::vector<bool> NodesUnder(const FlatGraph& source, const std::vector<int>& roots);

// For each node, whether it `is_wanted`, or is computed from one that is. An array does not count
// as computed from the expressions for its size or its bounds.
std::vector<bool> MadeFrom(const FlatGraph& source,
                           absl::FunctionRef<bool(const FlatNode&)> is_wanted);
std::vector<bool> MadeFromAny(const FlatGraph& source, const std::set<std::string>& parameters);

}  // namespace gradport::inference
