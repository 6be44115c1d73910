// Differentiation and batching, from graph to graph. All throw GraphError, and they compose.
//
// `inputs` are usually Input nodes. Any other node is treated as one: what feeds it is ignored.
// Integers and bools carry no derivative, so theirs is zeros.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Reverse mode: the adjoint of each of `inputs`, given a seed of the same type for each output.
std::vector<Value> Vjp(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                       absl::Span<const Value> inputs);

// Forward mode: the tangent of each of `outputs`, given a tangent for each input.
std::vector<Value> Jvp(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                       absl::Span<const Value> tangents);

// Evaluates `outputs` at `size` points. `points[k]` stands for `inputs[k]` and has one more
// leading axis, of that size; so has every result.
std::vector<Value> Batch(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                         absl::Span<const Value> points, int64_t size);

}  // namespace gradport
