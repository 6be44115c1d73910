// How the nodes of a graph depend on some of its inputs.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport::laplace {

class Dependence {
 public:
  Dependence(absl::Span<const Value> roots, absl::Span<const Value> inputs);

  // Nodes that are not under the roots count as constant.
  bool Varies(Value node) const { return curved_.contains(node); }
  bool IsAffine(Value node) const { return Varies(node) && !IsCurved(node); }
  bool IsCurved(Value node) const { return Varies(node) && curved_.at(node); }
  // True if the node is affine in those of its operands that vary.
  bool IsLinearStep(Value node) const;

  // The nodes that vary and whose derivatives reach `root`, users first. The search goes below a
  // node only if `descends`.
  std::vector<Value> Reaching(Value root, absl::FunctionRef<bool(Value)> descends) const;

 private:
  absl::flat_hash_map<Value, bool> curved_;  // For each node that varies.
};

// The parts of `sum` that have curvature. It is affine in these and in the inputs, with
// coefficients that do not vary, and each is as far below the sums as it can be.
std::vector<Value> CurvedTerms(Value sum, const Dependence& dependence);

// `roots`, with each of `from` replaced by its like in `to`.
std::vector<Value> Replace(absl::Span<const Value> roots, absl::Span<const Value> from,
                           absl::Span<const Value> to);

// An Input that no other node is.
Value FreshInput(Graph& graph, const Shape& shape);

// The elements of `arrays`, end to end.
Value Flattened(Graph& graph, absl::Span<const Value> arrays);
// The reverse: pieces of `vector` with the shapes of `likes`.
std::vector<Value> Unflattened(Value vector, absl::Span<const Value> likes);

}  // namespace gradport::laplace
