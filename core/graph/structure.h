// Finds *structural zeros*: elements that are zero because of how a graph is built, whatever the
// data. The upper triangle of tril(A) is an example. The other elements are a node's *band*.
//
// For "multiply" and "divide", a structural zero gives zero even against inf or NaN. Code that runs
// the graph must return zero there, and so it may skip that part of a product.
#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Holds at the positions `i` with i[axis] <= i[limit] + offset.
struct Bound {
  int axis = 0;
  int limit = 0;
  int64_t offset = 0;

  bool operator==(const Bound&) const = default;
};

// The positions at which every bound holds. There is at most one bound for each (axis, limit), and
// bounds that follow from others are listed too. For example, tril(A) @ tril(B) sums a product over
// axes (i, k, j), whose band is k <= i, j <= k and j <= i.
using Band = absl::InlinedVector<Bound, 2>;

// The band of each node under `roots` that has structural zeros.
absl::flat_hash_map<Value, Band> InferBands(absl::Span<const Value> roots);

// A bool array that is true inside `band`.
Value InBand(Graph& graph, const Shape& shape, const Band& band);

}  // namespace gradport
