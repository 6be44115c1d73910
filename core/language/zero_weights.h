// In `target += w * f`, a weight of 0 from the data drops its row even where f is infinite.
#pragma once

#include <optional>
#include <vector>

#include "core/language/flat_graph.h"
#include "core/library/call.h"

namespace gradport {

class ZeroWeights {
 public:
  explicit ZeroWeights(const FlatGraph& source);

  // If the node is such a weighted term, returns a value for it that drops those rows. `meanings`
  // is indexed by node, and must already hold the node's arguments.
  std::optional<Value> Weighted(int node, absl::Span<const Meaning> meanings) const;

 private:
  const FlatGraph& source_;
  std::vector<bool> summed_;      // For each node: the target is linear in it.
  std::vector<bool> is_known_;    // It is made of data, inputs and literals.
  std::vector<bool> uses_names_;  // It is not made of literals alone.
};

}  // namespace gradport
