// Takes positions along one axis of a node, as NumPy's `take` does, by taking them from the arrays
// that the node is made of. The result is the same computation on other rows, or on some columns.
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

// What taking from `roots` takes from in turn, themselves included, operands first. It leaves out
// what `is_known`, and does not look below that.
std::vector<NodeAxis> TakenFrom(absl::Span<const NodeAxis> roots,
                                absl::FunctionRef<bool(const NodeAxis&)> is_known);

// False where taking ends: at a stored array, or a node that mixes the positions on that axis.
bool TakesFromOperands(const NodeAxis& place);

// The plain way to take: a gather, which replaces `axis` by the axes of `positions`.
Value GatherAlong(Value node, int axis, Value positions);

class Taker {
 public:
  // `given` may say what to take from a node. Null leaves that to the taker.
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
