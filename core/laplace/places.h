// Describes indexing symbolically. A *space* is a shape, and a *place* says which element of an
// array is wanted at each position of a space. For `u[g, :]` the space is [rows, width], and the
// place is (g[i], j).
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport::laplace {

// The wanted position on one axis of the array. It is either a `line`, which is start + step * i
// along one axis of the space, or is looked up in a `table`.
struct Coordinate {
  WindowAxis line;
  Value table;  // Integers that depend on data alone, in the space's shape. Null for a line.

  bool Varies(int axis) const;
  bool operator==(const Coordinate&) const = default;
};

// A coordinate for each axis of the array.
using Place = std::vector<Coordinate>;

// Returns the place that wants each element of an array of this shape. The array's axes are those
// of the space from `first` on.
Place Everywhere(const Shape& shape, int first = 0);

Coordinate CoordinateFrom(Value integers);
Value ToValue(Graph& graph, const Coordinate& coordinate, const Shape& space);

// The elements of `array` at that place, in the space's shape.
Value Pick(Value array, const Shape& space, Place place);

// Converts a place in `view` to the place of the same elements in its operand.
Place ThroughView(Value view, const Shape& space, const Place& place);

using Integers = std::vector<int32_t>;

// Returns `size` zeros. It throws GraphError for a size that is too large for the host's memory,
// which a few broadcasts can reach.
Integers Zeros(int64_t size);

Value IntegerTable(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements);
// Returns the coordinate that is found at `place` in a table of this shape and these elements.
Coordinate LookUp(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements,
                  const Shape& space, const Place& place);

// Every sum of one number from each list, with the last list changing fastest.
std::vector<int64_t> OuterSums(absl::Span<const std::vector<int64_t>> lists);

// Gives the host the contents of coordinates' tables. It does views and gathers itself, which saves
// building a program for them.
class Tables {
 public:
  // `evaluate` computes a value that depends on data alone, or throws GraphError.
  explicit Tables(std::function<HostArray(Value)> evaluate) : evaluate_(std::move(evaluate)) {}

  // Returns the table in row-major order, clamped to an axis of length `size` as a gather's indices
  // are.
  Integers Clamped(Value table, int64_t size, int depth = 0);

 private:
  std::shared_ptr<const Integers> Contents(Value table, int depth);

  std::function<HostArray(Value)> evaluate_;
  absl::flat_hash_map<Value, std::shared_ptr<const Integers>> evaluated_;
};

}  // namespace gradport::laplace
