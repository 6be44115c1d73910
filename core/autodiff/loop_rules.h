// Derivatives of loops, which are loops too. A null Value is zero.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/loop.h"

namespace gradport {

// Forward mode: the same loop, whose states carry their tangents along.
class LoopTangents {
 public:
  // Of the loop that gives `result`, from a tangent for each of its operands.
  LoopTangents(Value result, absl::Span<const Value> tangents);

  // The tangent of any of that loop's results.
  Value Of(Value result) const;

 private:
  std::optional<LoopResults> widened_;
  std::vector<int> states_, emitted_;  // The number of each one's tangent there, or -1.
};

// Reverse mode: a loop that runs the other way over the stored states, and computes the rest of
// each step again. `seeds` pairs results of one loop with their adjoints. Returns an adjoint for
// each operand that is `active`.
std::vector<Value> LoopAdjoints(absl::Span<const std::pair<Value, Value>> seeds,
                                const std::vector<bool>& active);

// Vjp for one step, where there are no passes over rows to spare.
std::vector<Value> VjpOfStep(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                             absl::Span<const Value> inputs);

}  // namespace gradport
