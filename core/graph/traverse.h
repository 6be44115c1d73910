// Walks and rewrites graphs, without recursion: they may be very deep.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Every node that `roots` depend on, operands first.
std::vector<Value> TopologicalOrder(absl::Span<const Value> roots);

// The operation of `node` on other operands of the same shapes.
Value Rebuild(Value node, absl::Span<const Value> operands);

// Rebuilds `roots` from the leaves up. `replace` sees each old node and the same node over its
// replaced operands, and returns what stands for it: an array of the same shape.
std::vector<Value> Rewrite(absl::Span<const Value> roots,
                           absl::FunctionRef<Value(Value old, Value rebuilt)> replace);

// One line a node, such as "%3 = multiply(%1, %2) : float64[5]".
std::string ToString(absl::Span<const Value> roots);

}  // namespace gradport
