#include "core/inference/results/links.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/math_ops.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/model/checks.h"

namespace gradport::inference {
namespace {

bool IsAnyMap(Value value, std::initializer_list<absl::string_view> names) {
  return std::ranges::any_of(names, [&](absl::string_view name) { return IsMap(value, name); });
}

// The one operand of an elementwise node that is not made of data, or null.
Value VaryingOperand(Value node) {
  Value varying;
  if (node->kind != Kind::kMap) return varying;
  if (IsAnyMap(node, {"sigmoid", "softplus"})) return node->operands[0];  // The other is a helper.
  for (const Value operand : node->operands) {
    if (operand->fixed) continue;
    if (varying && varying != operand) return {};
    varying = operand;
  }
  return varying;
}

// An element on a bound, such as the 1 in a correlation matrix, stays where it is.
std::optional<Link> LinkOfConstraint(const std::string& constraint, Value x) {
  if (constraint == "simplex") {
    const Value p = Where(Less(0, x) & Less(x, 1), x, 0.5);
    return Link{x, Log(p) - Apply("log1p", -p), Sigmoid};
  }
  if (constraint == "positive_ordered") return Link{x, Log(Where(Less(0, x), x, 1.0)), Exp};
  if (constraint == "unit_vector" || constraint == "cholesky_corr") {
    return Link{x, Apply("atanh", Where(Less(Abs(x), 1), x, 0.0)),
                [](Value t) { return Apply("tanh", t); }};
  }
  return std::nullopt;
}

}  // namespace

Value Link::Shifted(Value quantity, Value shift) const {
  const Value moved = back(free + Cast(shift, free.dtype()));
  return Rewrite({quantity},
                 [&](Value old, Value rebuilt) { return old == node ? moved : rebuilt; })[0];
}

Links::Links(const Draft& draft) {
  for (const Variable& parameter : draft.Parameters()) {
    const FlatNode* declared = FindDeclaration(draft.source(), parameter.name);
    if (declared == nullptr) continue;
    const Value natural = WithoutChecks({parameter.natural})[0];
    const bool bounded =
        declared->keywords.contains("lower") || declared->keywords.contains("upper");
    // A bound that is estimated too leaves no single scale.
    if (bounded && natural != parameter.input && ParametersIn(natural, draft).size() == 1) {
      of_parameters_[natural] = {parameter.input, parameter.input};
    } else if (const std::optional<Link> link = LinkOfConstraint(declared->constraint, natural)) {
      of_parameters_[natural] = *link;
    }
  }
}

std::optional<Link> Links::Of(Value quantity) const {
  std::optional<Link> deepest;
  Value node = quantity;
  while (!of_parameters_.contains(node)) {
    const Value operand = VaryingOperand(node);
    if (!operand) return deepest;
    const bool reciprocal = IsMap(node, "divide") && node->operands[0]->fixed;
    if (reciprocal || IsAnyMap(node, {"exp", "exp2", "expm1", "sigmoid", "softplus", "tanh", "erf",
                                      "erfc", "atan", "atan2"})) {
      deepest = Link{operand, operand};
    } else if (!IsAnyMap(node, {"add", "subtract", "multiply", "divide", "negative", "sqrt",
                                "power", "log", "log1p"})) {
      return deepest;
    }
    node = operand;
  }
  return of_parameters_.at(node);
}

std::set<std::string> ParametersIn(Value value, const Draft& draft) {
  const std::vector<Value> nodes = TopologicalOrder({value});
  std::set<std::string> names;
  for (const Variable& parameter : draft.Parameters()) {
    if (std::ranges::count(nodes, parameter.input) > 0) names.insert(parameter.name);
  }
  return names;
}

const FlatNode* FindDeclaration(const FlatGraph& source, const std::string& name) {
  const auto found = std::ranges::find_if(
      source.nodes, [&](const FlatNode& node) { return node.op == "param" && node.name == name; });
  return found == source.nodes.end() ? nullptr : &*found;
}

}  // namespace gradport::inference
