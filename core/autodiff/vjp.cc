// Reverse mode, arranged for one pass over the data.
//
// In h(sum(f)) the adjoint of every row is a multiple of h'(sum(f)), which is known only after
// the last row. Adjoints are linear, so that scale is carried beside the adjoint of `f` alone, and
// multiplied in once the rows have been summed away.
#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/autodiff/autodiff.h"
#include "core/autodiff/loop_rules.h"
#include "core/autodiff/partials.h"
#include "core/autodiff/row_analysis.h"
#include "core/autodiff/sequential_rules.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

bool CarriesAdjoint(Value node, int by) {
  return CarriesDerivative(node, by) && !IsMap(node, "forward_only");
}

// Each scale repeats the work upstream of it, so beyond these a further pass is cheaper.
constexpr size_t kMaxScales = 4;
constexpr int64_t kMaxProductsPerElement = 64;

// An adjoint is a sum of terms.
struct Term {
  Value scale;  // A scalar, or null for 1.
  Value part;
};
using Terms = std::vector<Term>;

Terms AddLikeTerms(const Terms& terms) {
  Terms sums;
  absl::flat_hash_map<Value, size_t> positions;
  for (const auto& [scale, part] : terms) {
    const auto [position, added] = positions.try_emplace(scale, sums.size());
    if (added) sums.push_back({.scale = scale});
    sums[position->second].part = AddDerivatives(sums[position->second].part, part);
  }
  return sums;
}

Value Total(const Terms& terms) {
  Value total;
  for (const auto& [scale, part] : AddLikeTerms(terms)) {
    total = AddDerivatives(total, scale ? Chain(Cast(scale, part.dtype()), part) : part);
  }
  return total;
}

// True for a matrix product whose arithmetic takes longer than reading its arrays.
bool IsHeavyProduct(Value node) {
  if (!IsSum(node) || !IsBroadcastProduct(node->operands[0])) return false;
  const Value product = node->operands[0];
  int64_t largest = node.elements();
  for (const Value factor : product->operands) {
    largest = std::max(largest, (IsBroadcast(factor) ? factor->operands[0] : factor).elements());
  }
  return product.elements() > kMaxProductsPerElement * largest;
}

Value TransposeView(Value view, Value adjoint) {
  const Axes repeated = RepeatedAxes(view);
  const Axes kept = OtherAxes(view.rank(), repeated);
  Window window = view->as<Window>();
  for (WindowAxis& w : window) {
    if (w.axis == WindowAxis::kNoAxis) continue;
    w.axis = static_cast<int>(std::ranges::find(kept, w.axis) - kept.begin());
  }
  return Embed(Sum(adjoint, repeated), view->operands[0].shape(), std::move(window));
}

// What the adjoint of `node` adds to that of one operand.
Value Contribution(Value node, int by, Value adjoint) {
  if (IsSequential(node)) return SequentialAdjoint(node, by, adjoint);
  const Value operand = node->operands[by];
  const auto indices = absl::MakeConstSpan(node->operands).subspan(1);
  switch (node->kind) {
    case Kind::kMap: {
      const Value product = ChainThroughMap(node, by, adjoint);
      return product ? Cast(product, operand.dtype()) : product;
    }
    case Kind::kView:
      return TransposeView(node, adjoint);
    case Kind::kEmbed:
      return View(adjoint, operand.shape(), node->as<Window>());
    case Kind::kReshape:
      return Reshape(adjoint, operand.shape());
    case Kind::kJoin:
      return PieceOf(node, by, adjoint);
    case Kind::kReduce:
      return IsSum(node) ? Unreduce(node, adjoint)
                         : Chain(Unreduce(node, adjoint), ReductionPartial(node));
    case Kind::kGather:
      return ScatterAdd(adjoint, indices, operand.shape());
    case Kind::kScatterAdd:
      return Gather(adjoint, indices);
    case Kind::kCheck:
      return adjoint;
    default:
      Refuse("no rule of reverse mode covers a node");
  }
}

class ReverseSweep {
 public:
  // `order` lists operands first.
  ReverseSweep(absl::Span<const Value> order, absl::Span<const Value> inputs, bool has_rows)
      : inputs_(inputs.begin(), inputs.end()), has_rows_(has_rows), rows_(inputs_) {
    for (const Value node : order) {
      bool active = inputs_.contains(node) && IsFloat(node.dtype());
      for (int by = 0; by < node->operands.size(); ++by) active |= IsActiveOperand(node, by);
      if (active) active_.insert(node);
      if (node->kind == Kind::kLoop && !inputs_.contains(node)) loops_[node].push_back(node);
    }
  }

  void Add(Value node, Term term) {
    if (active_.contains(node) && NullIfZero(term.part)) adjoints_[node].push_back(term);
  }

  // Passes the adjoint of `node` on. All its users must have been visited.
  void Visit(Value node) {
    if (inputs_.contains(node)) return;
    const OnBehalfOf origin(node);
    if (node->kind == Kind::kLoop) return VisitLoop(node);
    const auto found = adjoints_.find(node);
    if (found == adjoints_.end()) return;
    const Terms terms = Arrange(node, adjoints_.extract(found).mapped());
    for (int by = 0; by < node->operands.size(); ++by) {
      if (!IsActiveOperand(node, by)) continue;
      for (const auto& [scale, part] : terms) {
        Add(node->operands[by], {scale, Contribution(node, by, part)});
      }
    }
  }

  Value AdjointOf(Value input) {
    const Value total = Total(adjoints_[input]);
    return total ? total : FullLike(input, 0);
  }

 private:
  bool IsActiveOperand(Value node, int by) const {
    return active_.contains(node->operands[by]) && CarriesAdjoint(node, by);
  }

  // One reverse loop serves all of a loop's results, so it waits for the earliest.
  void VisitLoop(Value node) {
    const std::vector<Value>& results = loops_.at(node);
    if (node != results.front()) return;
    std::vector<std::pair<Value, Value>> seeds;
    for (const Value result : results) {
      if (const Value total = Total(adjoints_[result])) seeds.emplace_back(result, total);
    }
    if (seeds.empty()) return;
    std::vector<bool> active;
    for (const Value operand : node->operands) active.push_back(active_.contains(operand));
    const std::vector<Value> adjoints = LoopAdjoints(seeds, active);
    for (size_t by = 0; by < adjoints.size(); ++by) Add(node->operands[by], {.part = adjoints[by]});
  }

  // Decides which terms go through `node` one by one.
  Terms Arrange(Value node, const Terms& contributions) {
    // Summed through the broadcast separately, each contribution stays a matrix product.
    if (IsBroadcast(node)) {
      const bool of_scalar = Elements(SizesAt(node.shape(), RepeatedAxes(node))) == node.elements();
      return of_scalar ? AddLikeTerms(contributions) : contributions;
    }
    Terms terms = AddLikeTerms(contributions);
    const size_t limit = IsHeavyProduct(node) || IsSequential(node) ? 1 : kMaxScales;
    if (rows_.HasRows(node) && terms.size() <= limit) return terms;

    const Value total = Total(terms);
    const bool sums_rows =
        has_rows_ && IsSum(node) && node.elements() == 1 && rows_.HasRows(node->operands[0]);
    if (!sums_rows || !rows_.AwaitsReduction(total)) return {{.part = total}};
    return {{.scale = Reshape(total, {}), .part = FullLike(node, 1)}};
  }

  const absl::flat_hash_set<Value> inputs_;
  const bool has_rows_;
  RowAnalysis rows_;
  absl::flat_hash_set<Value> active_;  // The nodes that an input can change.
  absl::flat_hash_map<Value, Terms> adjoints_;
  ByLoop<std::vector<Value>> loops_;  // The results of each, in order.
};

std::vector<Value> Sweep(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                         absl::Span<const Value> inputs, bool has_rows) {
  RequireMatchingTypes(outputs, seeds, "seed");
  const std::vector<Value> order = TopologicalOrder(outputs);
  ReverseSweep sweep(order, inputs, has_rows);
  for (size_t k = 0; k < outputs.size(); ++k) sweep.Add(outputs[k], {.part = seeds[k]});
  for (const auto& node : std::views::reverse(order)) sweep.Visit(node);

  std::vector<Value> adjoints;
  for (const Value input : inputs) adjoints.push_back(sweep.AdjointOf(input));
  return adjoints;
}

}  // namespace

std::vector<Value> Vjp(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                       absl::Span<const Value> inputs) {
  return Sweep(outputs, seeds, inputs, /*has_rows=*/true);
}

std::vector<Value> VjpOfStep(absl::Span<const Value> outputs, absl::Span<const Value> seeds,
                             absl::Span<const Value> inputs) {
  return Sweep(outputs, seeds, inputs, /*has_rows=*/false);
}

}  // namespace gradport
