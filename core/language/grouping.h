// The codes of groups(id) change with the rows, so nothing that is fitted may rest on them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/language/flat_graph.h"

namespace gradport {

// For each node, whether it makes or takes such codes. What it learns from data is then not kept.
std::vector<bool> FollowNewRows(const FlatGraph& source);

// The data that is used in groups(id) alone.
std::set<std::string> OnlyGroups(const FlatGraph& source);

// Refuses codes that would lead new rows to the wrong parameters.
void CheckGroups(const FlatGraph& source);

}  // namespace gradport
