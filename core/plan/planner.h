// Graph to plan. The planner does not know forward nodes from reverse ones: it puts everything
// that a row needs in one kernel, and starts another only to use a result across rows.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "core/plan/plan.h"
#include "core/plan/signature.h"

namespace gradport {

struct Storage {
  Layout layout;
  bool in_steps = false;  // Its second axis is a loop that the stages of a row share.
};

// Of data. An array that is not here is plain, in the layout of LayoutFor.
using DataStorage = absl::flat_hash_map<Value, Storage>;

// Throws GraphError when the signature lacks an input. The plan's buffers refer to the graph.
Plan MakePlan(const Signature& signature, const DeviceFacts& device,
              const DataStorage& storage = {});

}  // namespace gradport
