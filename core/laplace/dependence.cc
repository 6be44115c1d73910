#include "core/laplace/dependence.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/autodiff/partials.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport::laplace {

Dependence::Dependence(absl::Span<const Value> roots, absl::Span<const Value> inputs) {
  for (const Value input : inputs) curved_[input] = false;
  for (const Value node : TopologicalOrder(roots)) {
    if (std::ranges::none_of(node->operands, [&](Value x) { return Varies(x); })) continue;
    const bool curved = !IsLinearStep(node) ||
                        std::ranges::any_of(node->operands, [&](Value x) { return IsCurved(x); });
    curved_.emplace(node, curved);
  }
}

bool Dependence::IsLinearStep(Value node) const {
  const auto& x = node->operands;
  for (const Value operand : x) {
    if (Varies(operand) && !(IsFloat(operand.dtype()) && IsFloat(node.dtype()))) return false;
  }
  switch (node->kind) {
    case Kind::kMap:
      if (IsMap(node, "multiply") || IsMap(node, "chain")) return !Varies(x[0]) || !Varies(x[1]);
      if (IsMap(node, "divide") || IsMap(node, "unless_dropped")) return !Varies(x[1]);
      return IsMap(node, "add") || IsMap(node, "subtract") || IsMap(node, "negative") ||
             IsMap(node, "where") || IsMap(node, "cast");
    case Kind::kReduce:
      return IsSum(node);
    case Kind::kScan:
    case Kind::kTriangularSolve:
      return !Varies(x[0]);
    case Kind::kView:
    case Kind::kEmbed:
    case Kind::kReshape:
    case Kind::kJoin:
    case Kind::kGather:
    case Kind::kScatterAdd:
      return true;
    default:
      return false;
  }
}

std::vector<Value> Dependence::Reaching(Value root, absl::FunctionRef<bool(Value)> descends) const {
  absl::flat_hash_set<Value> reached = {root};
  std::vector<Value> found;
  const std::vector<Value> order = TopologicalOrder({root});
  for (const Value& node : std::views::reverse(order)) {
    if (!reached.contains(node) || !Varies(node)) continue;
    found.push_back(node);
    if (!descends(node)) continue;
    for (int by = 0; by < node->operands.size(); ++by) {
      if (CarriesDerivative(node, by)) reached.insert(node->operands[by]);
    }
  }
  return found;
}

std::vector<Value> CurvedTerms(Value sum, const Dependence& dependence) {
  // The linear steps that lead down to a sum of something curved, or that combine scalars.
  absl::flat_hash_set<Value> open;
  const auto is_open = [&](Value node) { return open.contains(node); };
  for (const Value node : TopologicalOrder({sum})) {
    if (!dependence.IsCurved(node) || !dependence.IsLinearStep(node)) continue;
    if (IsSum(node) || node->kind == Kind::kScatterAdd || node.rank() == 0 ||
        std::ranges::any_of(node->operands, is_open))
      open.insert(node);
  }
  std::vector<Value> terms = dependence.Reaching(sum, is_open);
  std::erase_if(terms, [&](Value node) { return is_open(node) || !dependence.IsCurved(node); });
  return terms;
}

std::vector<Value> Replace(absl::Span<const Value> roots, absl::Span<const Value> from,
                           absl::Span<const Value> to) {
  absl::flat_hash_map<Value, Value> replacements;
  for (size_t k = 0; k < from.size(); ++k) replacements.emplace(from[k], to[k]);
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    return replacements.contains(old) ? replacements.at(old) : rebuilt;
  });
}

Value FreshInput(Graph& graph, const Shape& shape) {
  // Backticks quote names, so no name has one.
  return Input(graph, absl::StrCat("`", graph.size()), {DType::kFloat64, shape}, /*fixed=*/false);
}

Value Flattened(Graph& graph, absl::Span<const Value> arrays) {
  std::vector<Value> pieces = {Full(graph, 0, {DType::kFloat64, {0}})};
  for (const Value array : arrays) pieces.push_back(Reshape(array, {array.elements()}));
  return Concatenate(pieces, 0);
}

std::vector<Value> Unflattened(Value vector, absl::Span<const Value> likes) {
  std::vector<Value> pieces;
  int64_t offset = 0;
  for (const Value like : likes) {
    pieces.push_back(Reshape(Slice(vector, 0, offset, like.elements()), like.shape()));
    offset += like.elements();
  }
  return pieces;
}

}  // namespace gradport::laplace
