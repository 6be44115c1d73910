#include "core/plan/traits.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/plan/code_size.h"
#include "core/plan/large_product.h"
#include "core/plan/shared_loops.h"

namespace gradport {
namespace {

// Decides how a node that is more than elementwise runs.
void ChooseHowItRuns(Value node, const LoopAxes& axes, const TraitsMap& traits,
                     const DeviceFacts& device, Traits& own) {
  if (node->kind == Kind::kScatterAdd) {
    own.chunks = ScattersInChunks(node, device) ? device.round() : 0;
    own.own_kernel = !own.chunked();
  } else if (const std::optional<LargeProduct> large = AsLargeProduct(node, device)) {
    const int64_t splits = SplitsOf(*large, device);
    own.product = node;
    own.chunks = splits > 1 ? splits : 0;
    own.own_kernel = !own.chunked();
  } else if (node->kind == Kind::kReduce) {
    const Value operand = node->operands[0];
    const bool across_rows =
        !traits.at(operand).small && node.elements() <= kMaxAccumulators &&
        absl::c_linear_search(node->as<Reduction>().axes, axes.RowAxis(operand));
    own.chunks = across_rows ? device.round() : 0;
  } else {
    own.own_kernel = node->kind == Kind::kScan || node->kind == Kind::kCholesky ||
                     node->kind == Kind::kTriangularSolve || node->kind == Kind::kJoin ||
                     node->kind == Kind::kLoop;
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
    cost += below.reused ? 1 : below.cost;
  }
  return std::min(cost, 1 << 20);
}

// Kernels add in different orders, and a function's vector version may round unlike its scalar one.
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
    const Value extreme = ExtremeUnder(node->operands[side]);
    const Value searched = Underlying(node->operands[1 - side]);
    if (extreme && !traits.at(searched).exact) traits.at(extreme).searched.push_back(searched);
  }
}

// `short_nodes` count as small, whatever they are made of.
TraitsMap TraitsOf(absl::Span<const Value> results, const Analysis& analysis,
                   const DeviceFacts& device, const absl::flat_hash_set<Value>& short_nodes) {
  absl::flat_hash_map<Value, int> users;
  for (Value node : analysis.order) {
    if (IsRearrangement(node)) continue;
    for (Value operand : node->operands) ++users[Underlying(operand)];
  }
  for (Value result : results) ++users[Underlying(result)];
  TraitsMap traits;
  for (Value node : analysis.order) {
    Traits own;
    ChooseHowItRuns(node, analysis.axes, traits, device, own);
    ExtendProduct(node, users, traits, own);
    own.small = short_nodes.contains(node) || IsSmall(node, own.chunked(), traits);
    own.cost = own.own_kernel ? 1 : CostOf(node, traits);
    own.reused = own.cost >= kCostly && users[node] > 1;
    own.exact = IsExact(node, own, traits);
    traits.emplace(node, own);
    NoteSearch(node, traits);
  }
  return traits;
}

}  // namespace

bool Analysis::HasSharedLoop(Value node) const {
  return absl::c_any_of(AllAxes(node.rank()), [&](int axis) { return RankOf(node, axis) >= 0; });
}

Value Underlying(Value value) {
  while (IsRearrangement(value)) value = value->operands[0];
  return value;
}

Value ExtremeUnder(Value value) {
  value = Underlying(value);
  while (value->kind == Kind::kGather) value = Underlying(value->operands[0]);
  return IsExtreme(value) ? value : Value();
}

bool ScattersInChunks(Value scatter, const DeviceFacts& device) {
  return device.scatter != ScatterStrategy::kGlobalAtomics &&
         scatter.elements() <= (device.gpu_schedule ? kMaxLocalScatter : kMaxCpuScatter);
}

Analysis Analyze(absl::Span<const Value> results, const DeviceFacts& device,
                 const absl::flat_hash_set<Value>& in_steps) {
  Analysis analysis{.order = TopologicalOrder(results), .axes = LoopAxes(results)};
  analysis.traits = TraitsOf(results, analysis, device, {});
  if (const std::vector<Value> light = LimitCopies(results, analysis); !light.empty()) {
    absl::flat_hash_set<Value> short_nodes;
    for (Value node : TopologicalOrder(light)) {
      if (node.elements() <= kMaxSmall) short_nodes.insert(node);
    }
    analysis.traits = TraitsOf(results, analysis, device, short_nodes);
    LimitCopies(results, analysis);
  }
  for (auto& [node, band] : InferBands(results)) analysis.traits.at(node).band = std::move(band);
  CutSegments(results, analysis);
  for (Value node : analysis.order) {
    if (in_steps.contains(node))
      analysis.shared_loops.emplace(analysis.axes.LoopOf(node, 1), std::numeric_limits<int>::max());
  }
  ChooseSharedLoops(device, analysis);
  analysis.recurrence_groups = GroupRecurrences(results, analysis.order, device);
  return analysis;
}

}  // namespace gradport
