// Structural zeros: triangles, diagonals and bands, inferred from the form of a graph.
//
// A node is exactly zero outside its band. For "multiply" and "divide" that is a rule and not only
// a deduction: a structural zero annihilates inf and NaN, so whatever runs the graph may skip the
// zero part of a product, and must give zero there.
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

// The positions at which every bound holds. There is at most one bound for an (axis, limit), and
// the bounds that follow from others are listed too. The product that tril(A) @ tril(B) sums, over
// axes (i, k, j), has k <= i, j <= k and j <= i.
using Band = absl::InlinedVector<Bound, 2>;

// The band of each node under `roots` that has structural zeros.
absl::flat_hash_map<Value, Band> InferBands(absl::Span<const Value> roots);

// A bool array that is true inside `band`.
Value InBand(Graph& graph, const Shape& shape, const Band& band);

}  // namespace gradport
