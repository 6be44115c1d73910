// Does the work that depends on data alone, once, and rewrites the graph to use its results.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/plan/planner.h"
#include "core/runtime/executable.h"

namespace gradport {

struct Prepared {
  Signature signature;
  DataArrays data;  // The caller's arrays, and those made from them.
  // For each array made here, the caller's arrays that it comes from.
  std::map<std::string, std::set<std::string>> sources;
  std::vector<std::string> notes;
};

// Throws GraphError.
Prepared Prepare(Device& device, const Signature& signature, const DataArrays& data,
                 const PlanOptions& options, const Target& target);

}  // namespace gradport
