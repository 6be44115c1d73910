// What a plan takes and gives.
#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace gradport {

// Checks in the graph are ignored: take them out, and compute them as results.
struct Signature {
  struct Port {
    Value value;
    bool resident = false;  // A DeviceArray, not an array in host memory.
  };
  std::vector<Port> arguments;  // Input nodes: all that the results need and that are not fixed.
  std::vector<Port> results;
};

}  // namespace gradport
