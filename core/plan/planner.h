// Graph to plan. The planner does not know forward nodes from reverse ones: it puts everything
// that a row needs in one kernel, and starts another only to use a result across rows.
#pragma once

#include "core/plan/plan.h"
#include "core/plan/signature.h"

namespace gradport {

// Throws GraphError when the signature lacks an input. The plan's buffers refer to the graph.
Plan MakePlan(const Signature& signature, const Target& target);

}  // namespace gradport
