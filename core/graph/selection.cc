// Masks travel from the results to the leaves, as adjoints do, with "or" in place of the sum.
#include "core/graph/selection.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

Value Everything(Value like) { return Full(like.graph(), 1, {DType::kBool, like.shape()}); }

Value Any(Value mask, const Axes& axes) {
  return axes.empty() ? mask : Reduce(ReduceOp::kMax, mask, axes);
}

// For an operand whose every element may reach every element of the result.
Value AllOrNone(Value mask, const Shape& shape) {
  return BroadcastTo(Any(mask, AllAxes(mask.rank())), shape);
}

// For an operand that is broadcast to the shape of `mask`, or else counts whole.
Value Unbroadcast(Value mask, const Shape& shape) {
  if (BroadcastShapes(shape, mask.shape()) != mask.shape()) return AllOrNone(mask, shape);
  const int added = mask.rank() - static_cast<int>(shape.size());
  Axes repeated;
  for (int axis = 0; axis < mask.rank(); ++axis) {
    if (axis < added || shape[axis - added] != mask.shape()[axis]) repeated.push_back(axis);
  }
  return Reshape(Any(mask, repeated), shape);
}

Value ThroughView(Value mask, Window window, const Shape& shape) {
  Axes used;
  for (int axis = 0; axis < mask.rank(); ++axis) {
    if (std::ranges::count(window, axis, &WindowAxis::axis) > 0) used.push_back(axis);
  }
  for (WindowAxis& entry : window) {
    if (entry.axis == WindowAxis::kNoAxis) continue;
    entry.axis = static_cast<int>(std::ranges::find(used, entry.axis) - used.begin());
  }
  return Embed(Any(mask, OtherAxes(mask.rank(), used)), shape, window);
}

// The elements of operand `k` that the elements `mask` of `node` are made from.
Value OperandMask(Value node, int k, Value mask) {
  const Value operand = node->operands[k];
  const bool everything = IsUniform(mask, 1);
  if (IsMap(node, "where") && k > 0) {
    const Value taken = k == 1 ? node->operands[0] : ~node->operands[0];
    return everything ? taken : mask & taken;
  }
  if (everything) return Everything(operand);

  const Shape& shape = operand.shape();
  const auto others = absl::MakeConstSpan(node->operands).subspan(1);
  switch (node->kind) {
    case Kind::kMap:
    case Kind::kCheck:
      return Unbroadcast(mask, shape);
    case Kind::kView:
      return ThroughView(mask, node->as<Window>(), shape);
    case Kind::kEmbed:
      return View(mask, shape, node->as<Window>());
    case Kind::kReshape:
      return Reshape(mask, shape);
    case Kind::kJoin:
      return PieceOf(node, k, mask);
    case Kind::kReduce:
      return BroadcastInto(mask, shape, OtherAxes(operand.rank(), node->as<Reduction>().axes));
    case Kind::kGather:
      if (k > 0) break;
      return Less(0, ScatterAdd(Cast(mask, node.graph().default_float()), others, shape));
    case Kind::kScatterAdd:
      if (k > 0) break;
      return BroadcastTo(Gather(mask, others), shape);
    default:
      break;
  }
  return AllOrNone(mask, shape);
}

Value Either(Value a, Value b) {
  if (!a || IsUniform(b, 1)) return b;
  return IsUniform(a, 1) ? a : a | b;
}

bool IsPointCheck(Value node) {
  return node->kind == Kind::kCheck && node->as<CheckInfo>().scope == CheckInfo::Scope::kPoint;
}

}  // namespace

std::vector<Value> WithoutChecks(absl::Span<const Value> roots) {
  return Rewrite(roots, [](Value /*old*/, Value rebuilt) {
    return rebuilt->kind == Kind::kCheck ? rebuilt->operands[0] : rebuilt;
  });
}

std::vector<SelectedCheck> SelectChecks(absl::Span<const Value> roots) {
  const std::vector<Value> order = TopologicalOrder(roots);

  // Only these need a mask.
  absl::flat_hash_set<Value> checked;
  for (Value node : order) {
    const auto is_checked = [&](Value operand) { return checked.contains(operand); };
    if (IsPointCheck(node) || std::ranges::any_of(node->operands, is_checked)) checked.insert(node);
  }

  absl::flat_hash_map<Value, Value> masks;
  for (Value root : roots) masks[root] = Everything(root);
  for (Value node : std::views::reverse(order)) {
    if (!checked.contains(node)) continue;
    const Value mask = masks.at(node);
    for (int k = 0; k < node->operands.size(); ++k) {
      if (!checked.contains(node->operands[k])) continue;
      Value& total = masks[node->operands[k]];
      total = Either(total, OperandMask(node, k, mask));
    }
  }

  std::vector<SelectedCheck> checks;
  for (Value node : order) {
    if (node->kind != Kind::kCheck) continue;
    const Value selected =
        IsPointCheck(node) ? OperandMask(node, 1, masks.at(node)) : Everything(node->operands[1]);
    checks.push_back({node, selected});
  }
  return checks;
}

}  // namespace gradport
