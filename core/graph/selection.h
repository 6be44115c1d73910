// Which elements of a graph reach its results, given what each `where` picks.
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

// Every check that `roots` depend on, causes before effects. The masks may hold checks themselves.
std::vector<SelectedCheck> SelectChecks(absl::Span<const Value> roots);

}  // namespace gradport
