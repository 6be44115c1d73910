// Which nodes of a flat graph lie inside which loops. A node is inside a loop when it depends on
// the loop's row or states; likewise for the time and state of an `ode`.
#pragma once

#include <optional>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/language/flat_graph.h"

namespace gradport {

inline constexpr int kMaxLoopDepth = 6;

// True for the operations that loops and `ode` are written with. graph.proto lists them.
bool IsLoopOp(absl::string_view op);
inline bool IsState(const FlatNode& node) { return node.op == "state" || node.op == "ode_state"; }

// For each node, the nodes that start the loops around it, from the outermost in. The graph's
// references to nodes must have been validated. Throws GraphError for a loop that is malformed, or
// whose inside is used outside it.
std::vector<std::vector<int>> LoopsAround(const FlatGraph& graph);

// The operand that holds the IDs of series, if the node has one.
std::optional<int> IdsOfSeries(const FlatNode& node);

}  // namespace gradport
