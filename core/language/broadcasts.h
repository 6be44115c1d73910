// Finds where an array that was supplied as a column, [n, 1], meets a vector and becomes [n, n].
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/language/flat_graph.h"

namespace gradport {

// A warning for each such array. `shapes` has that of each node, which is empty for a node that is
// no array. An axis of size 1 that the model itself makes, as with None, is taken to be meant.
std::vector<std::string> UnmeantBroadcasts(const FlatGraph& source, absl::Span<const Shape> shapes);

}  // namespace gradport
