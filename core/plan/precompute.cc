#include "core/plan/precompute.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

struct Origin {
  int64_t elements = 0;  // Of the largest array that it is made from.
  bool costly = false;   // A costly function lies between it and the data or a reduction.
};

bool IsElementwise(Value node) {
  return node->kind == Kind::kMap || node->kind == Kind::kEmbed || node->kind == Kind::kGather ||
         node->operands.empty() || IsRearrangement(node);
}

}  // namespace

std::vector<Value> WorthPrecomputing(absl::Span<const Value> results) {
  const std::vector<Value> order = TopologicalOrder(results);
  absl::flat_hash_map<Value, Origin> origins;
  for (Value node : order) {
    if (!node->fixed) continue;
    Origin origin{.elements = IsStored(node) || node->kind == Kind::kJoin ? node.elements() : 0,
                  .costly = node->kind == Kind::kMap && node.elements() >= kLeastPrecomputed &&
                            node->as<const ScalarOp*>()->cost >= kLongFunction};
    for (Value operand : node->operands) {
      origin.elements = std::max(origin.elements, origins.at(operand).elements);
      origin.costly |= origins.at(operand).costly && IsElementwise(node);
    }
    origins.emplace(node, origin);
  }

  // A result that is all data is wanted once, so only what feeds the others counts.
  absl::flat_hash_set<Value> needed, feed_loops;
  std::vector<Value> chosen;
  for (const auto& node : std::views::reverse(order)) {
    if (node->fixed) {
      if (!needed.contains(node)) continue;
      const Origin& origin = origins.at(node);
      // In the order of a loop's slots, neighbouring series read neighbouring memory.
      const bool in_slots = node->kind == Kind::kGather && feed_loops.contains(node) &&
                            node.elements() >= kLeastPrecomputed &&
                            node.elements() <= origin.elements;
      // A join takes a launch for each piece, however short they are.
      if (node->kind == Kind::kJoin || in_slots ||
          (origin.elements >= kLeastPrecomputed && node.elements() <= origin.elements &&
           !IsRearrangement(node) && (origin.costly || !IsElementwise(node)))) {
        chosen.push_back(node);
        continue;
      }
    }
    needed.insert(node->operands.begin(), node->operands.end());
    if (node->kind == Kind::kLoop || feed_loops.contains(node))
      feed_loops.insert(node->operands.begin(), node->operands.end());
  }
  return chosen;
}

}  // namespace gradport
