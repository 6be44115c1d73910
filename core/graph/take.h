// Selects positions along one axis of a node, as NumPy's `take` does. It pushes the selection down
// to the arrays that the node is computed from: taking rows of exp(X) gives exp of those rows of X.
// So the result is the same computation on other rows, or on some of the columns.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

using NodeAxis = std::pair<Value, int>;

// Lists every node and axis that a selection from `roots` is pushed through, with the roots
// themselves, operands first. It leaves out a place that `is_known`, and does not look below it.
std::vector<NodeAxis> TakenFrom(absl::Span<const NodeAxis> roots,
                                absl::FunctionRef<bool(const NodeAxis&)> is_known);

// True when a selection can be pushed down to the node's operands. It is false for a stored array,
// and for a node that mixes the positions on that axis.
bool TakesFromOperands(const NodeAxis& place);

// Selects with a gather, and pushes nothing down. The axes of `positions` replace `axis`.
Value GatherAlong(Value node, int axis, Value positions);

class Taker {
 public:
  // The taker calls `given` at each node on its way down. `given` returns that node's selected
  // elements, or a null Value to let the taker compute them.
  Taker(Value positions, std::function<Value(Value node, int axis)> given)
      : positions_(positions), given_(std::move(given)) {}

  // Equal to GatherAlong(node, axis, positions).
  Value Take(Value node, int axis);

 private:
  Value FromOperands(Value node, int axis) const;

  Value positions_;
  std::function<Value(Value, int)> given_;
  absl::flat_hash_map<NodeAxis, Value> taken_;
};

}  // namespace gradport
