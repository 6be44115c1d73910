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

  // Whether a node depends on the inputs. A node that the roots do not use counts as constant.
  bool Varies(Value node) const { return curved_.contains(node); }
  bool IsAffine(Value node) const { return Varies(node) && !IsCurved(node); }
  bool IsCurved(Value node) const { return Varies(node) && curved_.at(node); }
  // True if the node is affine in those of its operands that vary.
  bool IsLinearStep(Value node) const;

  // Returns the nodes that vary and whose derivatives reach `root`, each before its operands. It
  // looks at a node's operands only if `descends` accepts the node.
  std::vector<Value> Reaching(Value root, absl::FunctionRef<bool(Value)> descends) const;

 private:
  absl::flat_hash_map<Value, bool> curved_;  // For each node that varies.
};

// Returns the terms of `sum` that have curvature, split as finely as its sums allow. `sum` is
// affine in these terms and in the inputs, with coefficients that do not vary.
std::vector<Value> CurvedTerms(Value sum, const Dependence& dependence);

// Returns `roots`, with each node of `from` replaced by the one at the same position in `to`.
std::vector<Value> Replace(absl::Span<const Value> roots, absl::Span<const Value> from,
                           absl::Span<const Value> to);

// Returns a new Input node, with a name that no other node has.
Value FreshInput(Graph& graph, const Shape& shape);

// The elements of `arrays`, end to end.
Value Flattened(Graph& graph, absl::Span<const Value> arrays);
// The reverse of Flattened: it cuts `vector` into arrays with the shapes of `likes`.
std::vector<Value> Unflattened(Value vector, absl::Span<const Value> likes);

}  // namespace gradport::laplace
