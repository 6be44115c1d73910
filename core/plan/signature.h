// The arguments and results of a plan.
#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace gradport {

// A plan ignores the checks in its graph. To enforce one, make its condition a result.
struct Signature {
  struct Port {
    Value value;
    bool resident = false;  // A DeviceArray, not an array in host memory.
  };
  std::vector<Port> arguments;  // Every Input node that the results need, except data.
  std::vector<Port> results;
};

}  // namespace gradport
