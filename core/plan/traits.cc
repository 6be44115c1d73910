#include "core/plan/traits.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

bool IsRearrangement(Value node) {
  return node->kind == Kind::kView || node->kind == Kind::kReshape;
}

bool IsChunked(Value node, const TraitsMap& traits, const Target& target) {
  if (node->kind == Kind::kScatterAdd) return ScattersInChunks(node, target);
  if (node->kind != Kind::kReduce) return false;
  const Value operand = node->operands[0];
  return !traits.at(operand).small && node.elements() <= kMaxAccumulators &&
         absl::c_linear_search(node->as<Reduction>().axes, RowAxis(operand.shape()));
}

bool IsSmall(Value node, bool chunked, const TraitsMap& traits) {
  // Data of fewer rows is unrolled, so its size is part of the program.
  constexpr int64_t kMinDataRows = 32;
  // One work-group adds this many partial results faster than another kernel starts.
  constexpr int64_t kMaxSmallTotals = 16;
  if (node.elements() > kMaxSmall) return false;
  if (node.rank() == 0) return true;
  if (IsStored(node)) return !node->fixed || node.shape()[0] < kMinDataRows;
  if (chunked) return node.elements() <= kMaxSmallTotals;
  return std::ranges::all_of(node->operands,
                             [&](Value operand) { return traits.at(operand).small; });
}

int CostOf(Value node, const TraitsMap& traits) {
  if (node->kind == Kind::kReduce || node->kind == Kind::kScatterAdd) return 1;
  int cost = node->kind == Kind::kMap ? node->as<const ScalarOp*>()->cost : 0;
  for (Value operand : node->operands) {
    const Traits& below = traits.at(operand);
    cost += below.shared ? 1 : below.cost;
  }
  return std::min(cost, 1 << 20);
}

// Splits a long graph in segments, and stores whatever one hands to another.
void MarkCuts(const std::vector<Value>& order, absl::Span<const Value> results, TraitsMap& traits) {
  constexpr int kSegmentWeight = 1500;
  constexpr int kStoredWeight = 24;  // Each may take one of a kernel's few arguments.
  absl::flat_hash_map<Value, int> segment;
  int64_t largest = kMaxSmall;
  int weight = 0;
  for (Value node : order) {
    if (IsStored(node)) largest = std::max(largest, node.elements());
    if (!IsRearrangement(node) && !node->operands.empty()) {
      ++weight;
      for (Value operand : node->operands) {
        const Value source = Underlying(operand);
        const int now = weight / kSegmentWeight;
        if (IsStored(source) && std::exchange(segment[source], -now - 1) != -now - 1)
          weight += kStoredWeight;
      }
      segment[node] = weight / kSegmentWeight;
    }
  }
  for (Value result : results) largest = std::max(largest, result.elements());

  // An array larger than every input and result, such as a product's terms, moves to its user.
  for (auto user = order.rbegin(); user != order.rend(); ++user) {
    if (IsRearrangement(*user)) continue;
    for (Value operand : (*user)->operands) {
      const Value source = Underlying(operand);
      if (source->operands.empty() || segment.at(source) >= segment.at(*user)) continue;
      if (source.elements() > largest) {
        segment[source] = segment.at(*user);
      } else {
        traits[source].cut = true;
      }
    }
  }
}

}  // namespace

Value Underlying(Value value) {
  while (IsRearrangement(value)) value = value->operands[0];
  return value;
}

int RowAxis(const Shape& shape) {
  // Tables have their rows first, even when they are somewhat wider than long.
  constexpr int64_t kLong = 32;
  constexpr int64_t kFirstAxisBonus = 16;
  const auto longest = std::ranges::max_element(shape);
  if (shape[0] >= kLong && shape[0] * kFirstAxisBonus >= *longest) return 0;
  return static_cast<int>(longest - shape.begin());
}

bool ScattersInChunks(Value scatter, const Target& target) {
  // On the CPU a chunk has a core to itself, and its copy can lie in main memory.
  constexpr int64_t kMaxCpuCopy = 1 << 18;
  return target.scatter != ScatterStrategy::kGlobalAtomics &&
         scatter.elements() <= (target.gpu_schedule ? kMaxLocalScatter : kMaxCpuCopy);
}

TraitsMap Analyze(absl::Span<const Value> results, const Target& target) {
  const std::vector<Value> order = TopologicalOrder(results);
  absl::flat_hash_map<Value, int> users;
  for (Value node : order) {
    if (IsRearrangement(node)) continue;
    for (Value operand : node->operands) ++users[Underlying(operand)];
  }
  TraitsMap traits;
  for (Value node : order) {
    Traits own;
    own.chunked = IsChunked(node, traits, target);
    own.small = IsSmall(node, own.chunked, traits);
    own.cost = CostOf(node, traits);
    own.shared = own.cost >= kCostly && users[node] > 1;
    traits.emplace(node, own);
  }
  MarkCuts(order, results, traits);
  return traits;
}

}  // namespace gradport
