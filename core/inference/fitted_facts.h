// A *fact* is something that a model has learned from its data, such as a parameter's size or the
// IDs of a factor. A client stores the facts of a fit by name, and sends them back to predict.
#pragma once

#include <string>
#include <vector>

#include "core/language/flat_graph.h"

namespace gradport::inference {

// Returns the name of each node's fact, such as "param beta" or "factor(id)". Unlike a node's
// position, the name stays the same when the model is edited elsewhere.
std::vector<std::string> FactNames(const FlatGraph& source);

// Whether `fact` has a type and shape that suit `node`. A model trusts its facts, so those from a
// client must pass this test.
bool IsPossibleFact(const FlatNode& node, const HostArray& fact);

}  // namespace gradport::inference
