// Says which element of an array is wanted at each point of a *space*, which is just a shape.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport::laplace {

// A position on one axis of the array: a line along an axis of the space, or else looked up.
struct Coordinate {
  WindowAxis line;
  Value table;  // Integers that depend on data alone, in the space's shape. Null for a line.

  bool Varies(int axis) const;
  bool operator==(const Coordinate&) const = default;
};

// A coordinate for each axis of the array.
using Place = std::vector<Coordinate>;

// Each element of an array of this shape, in a space that has its axes from `first` on.
Place Everywhere(const Shape& shape, int first = 0);

Coordinate CoordinateFrom(Value integers);
Value ToValue(Graph& graph, const Coordinate& coordinate, const Shape& space);

// The elements of `array` at that place, in the space's shape.
Value Pick(Value array, const Shape& space, Place place);

// The place in a view's operand.
Place ThroughView(Value view, const Shape& space, const Place& place);

using Integers = std::vector<int32_t>;

// Refuses a size that a few broadcasts can reach, but the host's memory should not.
Integers Zeros(int64_t size);

Value IntegerTable(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements);
// The element of a table of this shape at that place.
Coordinate LookUp(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements,
                  const Shape& space, const Place& place);

// Every sum of one number from each list, with the last list changing fastest.
std::vector<int64_t> OuterSums(absl::Span<const std::vector<int64_t>> lists);

// The contents of tables. Views and gathers are done on the host, which saves building a program.
class Tables {
 public:
  // `evaluate` computes a value that depends on data alone, or throws GraphError.
  explicit Tables(std::function<HostArray(Value)> evaluate) : evaluate_(std::move(evaluate)) {}

  // In row-major order, and clamped to an axis of length `size`, as a gather's indices are.
  Integers Clamped(Value table, int64_t size, int depth = 0);

 private:
  std::shared_ptr<const Integers> Contents(Value table, int depth);

  std::function<HostArray(Value)> evaluate_;
  absl::flat_hash_map<Value, std::shared_ptr<const Integers>> evaluated_;
};

}  // namespace gradport::laplace
