// Differentiation and batching, each from graph to graph. They can be applied to each other's
// results, which gives higher derivatives. All throw GraphError.
//
// `inputs` are usually Input nodes. Any other node is treated as if it were one, so the nodes that
// compute it are ignored. The derivative of an integer or a bool is zero.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Reverse mode. Returns the adjoint of each of `inputs`. Each output needs an adjoint seed of its
// own type and shape.
std::vector<Value> Vjp(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                       absl::Span<const Value> inputs);

// Forward mode: the tangent of each of `outputs`, given a tangent for each input.
std::vector<Value> Jvp(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                       absl::Span<const Value> tangents);

// Evaluates `outputs` at `size` points. `points[k]` has the values of `inputs[k]`, with one more
// leading axis of that size. Every result has that axis too.
std::vector<Value> Batch(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                         absl::Span<const Value> points, int64_t size);

}  // namespace gradport
