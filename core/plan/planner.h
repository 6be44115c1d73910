// Turns a graph into a plan. The planner does not tell forward nodes from reverse ones. It puts
// everything that a row needs into one kernel, and starts another only to use a result across rows.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "core/plan/plan.h"
#include "core/plan/signature.h"

namespace gradport {

// How an array of data lies on the device.
struct Storage {
  Layout layout;
  bool in_steps = false;  // The planner must make its second axis a shared loop.
};

// An array of data that is not listed has the plain form, in the layout that LayoutFor gives.
using DataStorage = absl::flat_hash_map<Value, Storage>;

// Throws GraphError when the signature lacks an input. The plan's buffers refer to the graph.
Plan MakePlan(const Signature& signature, const DeviceFacts& device,
              const DataStorage& storage = {});

}  // namespace gradport
