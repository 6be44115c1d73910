// The derivatives of a model's loops (core/graph/loop.h). Each is another loop, so derivatives of
// any order follow. A null Value is a derivative of zero.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/loop.h"

namespace gradport {

// Forward mode. It builds a wider loop, which carries the tangent of each state beside the state.
class LoopTangents {
 public:
  // Differentiates the loop that gives `result`. `tangents` has one entry for each operand of
  // `result`.
  LoopTangents(Value result, absl::Span<const Value> tangents);

  // The tangent of any of that loop's results.
  Value Of(Value result) const;

 private:
  std::optional<LoopResults> widened_;
  // For each state and emitted value, the number of its tangent in widened_. It is -1 if the
  // tangent is zero.
  std::vector<int> states_, emitted_;
};

// Reverse mode. It builds a loop that runs in the opposite direction, reads the stored states, and
// computes the rest of each step again. `seeds` pairs results of one loop with their adjoints.
// Returns an adjoint for each operand, which is null unless the operand is `active`.
std::vector<Value> LoopAdjoints(absl::Span<const std::pair<Value, Value>> seeds,
                                const std::vector<bool>& active);

// Vjp for the step of a loop. Vjp itself delays some multiplications to save a pass over the rows.
// This does not, because a step has no rows.
std::vector<Value> VjpOfStep(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                             absl::Span<const Value> inputs);

}  // namespace gradport
