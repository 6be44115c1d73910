// Follows the codes that groups(id) makes through a model. Unlike those of factor(id), they are
// numbered anew for each set of rows, so nothing that a fit keeps may depend on them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/language/flat_graph.h"

namespace gradport {

// For each node, whether it makes or takes such codes. Such a node keeps no fact from the fit.
std::vector<bool> FollowNewRows(const FlatGraph& source);

// The names of the data that is used only as the IDs of groups(id) or of series.
std::set<std::string> OnlyGroups(const FlatGraph& source);

// Throws GraphError if such codes index or size a parameter, since new rows would then read the
// wrong elements.
void CheckGroups(const FlatGraph& source);

}  // namespace gradport
