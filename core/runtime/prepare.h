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
  // How an array that the caller did not name stands to the caller's arrays.
  enum class Relation : uint8_t {
    kPart,  // A block of columns.
    kMade,  // It takes more memory.
  };
  struct Origin {
    Relation relation = Relation::kMade;
    std::set<std::string> sources;
  };

  Signature signature;
  DataArrays data;  // The caller's arrays, and those made from them.
  std::map<std::string, Origin> origins;
  DataStorage storage;
  std::vector<std::string> notes;

  // The caller's arrays that the one with this name is, or comes from.
  std::set<std::string> SourcesOf(const std::string& name) const;
};

// Throws GraphError.
Prepared Prepare(Device& device, const Signature& signature, const DataArrays& data,
                 const PlanOptions& options, const DeviceFacts& facts);

}  // namespace gradport
