#pragma once

#include <set>
#include <string>

#include "core/language/flat_graph.h"

namespace gradport::inference {

// The arrays of parameters that have a distribution or a quadratic penalty whose scale, or other
// setting, is estimated too.
std::set<std::string> RandomEffects(const FlatGraph& source);

}  // namespace gradport::inference
