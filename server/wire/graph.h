#pragma once

#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"
#include "gradport/v1/graph.pb.h"

namespace gradport {

// Converts a graph from its message, and checks it with Validate.
absl::StatusOr<FlatGraph> ReadGraph(const v1::Graph& message);

}  // namespace gradport
