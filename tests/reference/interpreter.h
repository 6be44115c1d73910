// Evaluates a graph on the host, a whole node at a time. Slow and plain: the tests' oracle.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/base/array.h"
#include "core/graph/graph.h"

namespace gradport::reference {

using Arrays = absl::flat_hash_map<std::string, HostArray>;

// The first element at which a kCheck's condition is false, whether or not `where` selects it.
struct FailedCheck {
  CheckInfo check;
  int64_t position = 0;  // Row-major, in the condition's shape.
  double shown = 0;
};

struct Evaluation {
  std::vector<HostArray> values;      // One for each root.
  std::vector<FailedCheck> failures;  // Inner checks first.
};

// `inputs` holds the array of every Input, fixed or not, by name. Throws std::invalid_argument
// when one is missing or has another type, and for an operation that host_ops.cc lacks.
Evaluation Interpret(absl::Span<const Value> roots, const Arrays& inputs);

// The elements of one value, row-major and converted. Checks are ignored.
std::vector<double> InterpretAsDoubles(Value root, const Arrays& inputs);

}  // namespace gradport::reference
