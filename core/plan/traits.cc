#include "core/plan/traits.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/plan/product_form.h"

namespace gradport {
namespace {

bool IsRearrangement(Value node) {
  return node->kind == Kind::kView || node->kind == Kind::kReshape;
}

bool IsExtreme(Value node) {
  return node->kind == Kind::kReduce &&
         (node->as<Reduction>().op == ReduceOp::kMax || node->as<Reduction>().op == ReduceOp::kMin);
}

// Decides how a node that is more than elementwise runs.
void ChooseForm(Value node, const TraitsMap& traits, const Target& target, Traits& own) {
  if (node->kind == Kind::kScatterAdd) {
    own.chunks = ScattersInChunks(node, target) ? target.round() : 0;
    own.own_kernel = !own.chunked();
  } else if (const std::optional<ProductForm> form = AsLargeProduct(node)) {
    const int64_t splits = SplitsOf(*form, target);
    own.product = node;
    own.chunks = splits > 1 ? splits : 0;
    own.own_kernel = !own.chunked();
  } else if (node->kind == Kind::kReduce) {
    const Value operand = node->operands[0];
    const bool across_rows =
        !traits.at(operand).small && node.elements() <= kMaxAccumulators &&
        absl::c_linear_search(node->as<Reduction>().axes, RowAxis(operand.shape()));
    own.chunks = across_rows ? target.round() : 0;
  } else {
    own.own_kernel = node->kind == Kind::kScan || node->kind == Kind::kCholesky ||
                     node->kind == Kind::kTriangularSolve;
  }
}

// A large product's kernel takes on an elementwise node that is its only user.
void ExtendProduct(Value node, const absl::flat_hash_map<Value, int>& users, TraitsMap& traits,
                   Traits& own) {
  if (node->kind != Kind::kMap) return;
  for (Value operand : node->operands) {
    Traits& below = traits.at(operand);
    if (!below.product || !below.own_kernel ||
        users.at(operand) != std::ranges::count(node->operands, operand))
      continue;
    own.product = below.product;
    own.own_kernel = true;
    below.own_kernel = false;
    return;
  }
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
  if (IsReduction(node)) return 1;
  int cost = node->kind == Kind::kMap ? node->as<const ScalarOp*>()->cost : 0;
  for (Value operand : node->operands) {
    const Traits& below = traits.at(operand);
    cost += below.shared ? 1 : below.cost;
  }
  return std::min(cost, 1 << 20);
}

// Kernels add in different orders, and a function's vector form may round unlike its scalar one.
bool IsExact(Value node, const Traits& own, const TraitsMap& traits) {
  if (own.own_kernel || !IsFloat(node.dtype())) return true;
  if (IsReduction(node) && !IsExtreme(node)) return false;
  if (node->kind == Kind::kMap && node->as<const ScalarOp*>()->cost >= kCostly) return false;
  return std::ranges::all_of(node->operands,
                             [&](Value operand) { return traits.at(operand).exact; });
}

void NoteSearch(Value node, TraitsMap& traits) {
  if (!IsMap(node, "equal")) return;
  for (int side = 0; side < 2; ++side) {
    Value extreme = Underlying(node->operands[side]);
    while (extreme->kind == Kind::kGather) extreme = Underlying(extreme->operands[0]);
    const Value searched = Underlying(node->operands[1 - side]);
    if (IsExtreme(extreme) && !traits.at(searched).exact)
      traits.at(extreme).searched.push_back(searched);
  }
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
  for (const auto& user : std::views::reverse(order)) {
    if (IsRearrangement(user)) continue;
    for (Value operand : user->operands) {
      const Value source = Underlying(operand);
      if (source->operands.empty() || segment.at(source) >= segment.at(user)) continue;
      const Traits& own = traits.at(source);
      if (source.elements() > largest || (own.product && !own.own_kernel && !own.chunked())) {
        segment[source] = segment.at(user);
      } else {
        traits[source].cut = kTooLong;
      }
    }
  }
  for (const auto& [node, number] : segment) traits.at(node).segment = number;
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
  for (Value result : results) ++users[Underlying(result)];
  TraitsMap traits;
  for (Value node : order) {
    Traits own;
    ChooseForm(node, traits, target, own);
    ExtendProduct(node, users, traits, own);
    own.small = IsSmall(node, own.chunked(), traits);
    own.cost = own.own_kernel ? 1 : CostOf(node, traits);
    own.shared = own.cost >= kCostly && users[node] > 1;
    own.exact = IsExact(node, own, traits);
    traits.emplace(node, own);
    NoteSearch(node, traits);
  }
  for (auto& [node, band] : InferBands(results)) traits.at(node).band = std::move(band);
  MarkCuts(order, results, traits);
  return traits;
}

}  // namespace gradport
