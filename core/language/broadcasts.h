// Finds where an array that was supplied as a column, [n, 1], meets a vector and becomes [n, n].
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Returns a warning for each such array. `shapes` has the shape of each node, and an empty one for
// a node that is not an array. An axis of size 1 that the model itself makes, as with None, is
// taken to be meant.
std::vector<std::string> UnmeantBroadcasts(const FlatGraph& source, absl::Span<const Shape> shapes);

}  // namespace gradport
