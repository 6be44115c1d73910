#include "core/plan/tables.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/take.h"
#include "core/graph/traverse.h"
#include "core/plan/cost_model.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

// Along `axis`, a node varies only as the vector `key` does.
struct Keyed {
  Value key;
  int axis = 0;
  int64_t cost = 0;  // Of one element.
};

using KeyedNodes = absl::flat_hash_map<Value, Keyed>;

std::optional<Keyed> KeyOf(Value node, const KeyedNodes& keyed) {
  std::optional<Keyed> own;
  for (int by = 0; by < node->operands.size(); ++by) {
    const auto below = keyed.find(node->operands[by]);
    if (below == keyed.end()) continue;
    const int axis = ImagesOf(node, by)[below->second.axis];
    if (axis < 0 || (own && (own->key != below->second.key || own->axis != axis))) return {};
    own = {below->second.key, axis, std::max(own ? own->cost : 0, below->second.cost)};
  }
  if (!own || node->kind == Kind::kGather || !TakesFromOperands({node, own->axis})) return {};
  for (Value operand : node->operands) {
    if (keyed.contains(operand)) continue;
    if (node->kind != Kind::kMap || VariesAlong(operand, own->axis)) return {};
    // An extreme is found again by comparison, so its terms must not be computed a second time.
    if (IsMap(node, "equal") && ExtremeUnder(operand)) return {};
  }
  if (node->kind == Kind::kMap) own->cost += node->as<const ScalarOp*>()->cost;
  return own;
}

// The numbers of a range. They count as rows of data, so one kernel computes and stores the tables.
Value NumbersIn(const WholeRange& range, Value key) {
  std::vector<int64_t> numbers(std::max(range.highest - range.lowest + 1, kShortestTable));
  std::iota(numbers.begin(), numbers.end(), range.lowest);
  for (int64_t& number : numbers) number = std::min(number, range.highest);
  return Cast(Literal(key.graph(), HostArray::FromIntegers({std::ssize(numbers)}, numbers)),
              key.dtype());
}

}  // namespace

std::vector<Value> LookUpInTables(absl::Span<const Value> roots,
                                  const absl::flat_hash_map<Value, WholeRange>& ranges,
                                  std::vector<std::string>& notes) {
  KeyedNodes keyed;
  absl::flat_hash_set<Value> wanted(roots.begin(), roots.end());  // By a node that is not keyed.
  for (Value node : TopologicalOrder(roots)) {
    const auto range = ranges.find(node);
    if (range != ranges.end() && node.elements() >= kLeastPrecomputed &&
        range->second.highest - range->second.lowest < node.elements() / kRowsWorthAnEntry) {
      keyed.emplace(node, Keyed{node});
    } else if (const std::optional<Keyed> own = KeyOf(node, keyed)) {
      keyed.emplace(node, *own);
    } else {
      for (Value operand : node->operands)
        wanted.insert(operand->kind == Kind::kView ? operand->operands[0] : operand);
    }
  }

  absl::flat_hash_map<Value, Taker> takers;
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    if (!wanted.contains(old) || !keyed.contains(old) || keyed.at(old).cost < kCostly)
      return rebuilt;
    const Value key = keyed.at(old).key;
    const int axis = keyed.at(old).axis;
    const WholeRange range = ranges.at(key);
    if (!takers.contains(key)) {
      const Value numbers = NumbersIn(range, key);
      takers.try_emplace(key, numbers,
                         [=](Value node, int /*axis*/) { return node == key ? numbers : Value(); });
      notes.push_back(absl::StrCat("costly functions of ", key->as<InputInfo>().name,
                                   " are looked up in tables of its values"));
    }
    const Value position = Cast(key, DType::kInt64) - Extent(key.graph(), range.lowest);
    return GatherAlong(takers.at(key).Take(old, axis), axis, position);
  });
}

}  // namespace gradport
