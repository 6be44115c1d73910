// Graphs as they travel to a rank, node for node.
#pragma once

#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "server/ranks/ranks.pb.h"

namespace gradport::ranks {

wire::Type ToMessage(const ArrayType& type);
ArrayType FromMessage(const wire::Type& message);

// There is at least one root, and no kCheck under them.
wire::Graph ToMessage(absl::Span<const Value> roots);

struct ReceivedGraph {
  std::unique_ptr<Graph> graph;
  std::vector<Value> roots;
};
ReceivedGraph FromMessage(const wire::Graph& message);

}  // namespace gradport::ranks
