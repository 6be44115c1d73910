// Finds the checks of a graph, and which of their elements count. An element does not count when a
// `where` discards everything that is computed from it.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

struct SelectedCheck {
  Value check;     // A kCheck node.
  Value selected;  // Bools in the shape of its `ok`: the elements that count.
};

// The same expressions with every kCheck replaced by its value.
std::vector<Value> WithoutChecks(absl::Span<const Value> roots);

// Every check that `roots` depend on, each after the checks on its operands. The `selected` masks
// may themselves contain checks.
std::vector<SelectedCheck> SelectChecks(absl::Span<const Value> roots);

}  // namespace gradport
