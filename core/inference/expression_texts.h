#pragma once

#include <string>
#include <vector>

#include "core/language/flat_graph.h"

namespace gradport::inference {

// Returns a short text for each node, such as "factor(id)". Equal expressions have equal texts in
// any model and release, and different ones have different texts. Stored fits rely on that.
std::vector<std::string> ExpressionTexts(const FlatGraph& source);

}  // namespace gradport::inference
