#pragma once

#include <set>
#include <string>

#include "core/language/flat_graph.h"

namespace gradport::inference {

// Returns the array parameters that look like random effects: they have a distribution, or a
// quadratic penalty, whose scale or other argument is estimated too. A fit warns of them unless
// they are integrated out.
std::set<std::string> RandomEffects(const FlatGraph& source);

}  // namespace gradport::inference
