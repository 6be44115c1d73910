// Graph to plan. The planner does not know forward nodes from reverse ones: it puts everything
// that a row needs in one kernel, and starts another only to use a result across rows.
#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// What a plan takes and gives.
struct Signature {
  struct Port {
    Value value;
    bool resident = false;  // A DeviceArray, not an array in host memory.
  };
  std::vector<Port> arguments;  // Input nodes: all that the results need and that are not fixed.
  std::vector<Port> results;
};

// Throws GraphError when the signature lacks an input. The plan's buffers refer to the graph.
Plan MakePlan(const Signature& signature, const Target& target);

}  // namespace gradport
