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

// Applies the operation of `node` to other operands of the same shapes, with the usual
// simplifications.
Value Rebuild(Value node, absl::Span<const Value> operands);

// Rebuilds `roots` from the leaves up. For each node, `replace` gets the old node and that node
// rebuilt over its replaced operands. It returns the replacement, which must have the same shape.
std::vector<Value> Rewrite(absl::Span<const Value> roots,
                           absl::FunctionRef<Value(Value old, Value rebuilt)> replace);

// One line a node, such as "%3 = multiply(%1, %2) : float64[5]".
std::string ToString(absl::Span<const Value> roots);

}  // namespace gradport
