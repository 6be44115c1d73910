#include "core/inference/results/links.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "core/graph/builder.h"
#include "core/graph/math_ops.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/inference/source_nodes.h"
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

// In these, an element on a bound, such as the 1 in a correlation matrix, stays where it is.
Link LogitLink(Value x) {
  const Value p = Where(Less(0, x) & Less(x, 1), x, 0.5);
  return {x, Log(p) - Apply("log1p", -p), Sigmoid};
}

Link LogLink(Value x) { return {x, Log(Where(Less(0, x), x, 1.0)), Exp}; }

// Functions whose range does not show in the nodes that they are made of.
std::optional<Link> LinkOfFunction(const FlatGraph& source, const FlatNode& node, Value x) {
  const bool of_mass = node.op == "exp" && node.args.size() == 1 &&
                       absl::EndsWith(source.nodes[node.args[0]].op, "_lpmf");
  if (of_mass || node.op == "softmax") return LogitLink(x);
  if (node.op == "norm" || node.op == "hypot") return LogLink(x);
  return std::nullopt;
}

// By the way that it is made.
bool IsPositive(Value value) {
  absl::flat_hash_set<Value> positive;
  const auto is_positive = [&](Value operand) { return positive.contains(operand); };
  for (const Value node : TopologicalOrder({value})) {
    const bool moves = node->kind == Kind::kView || node->kind == Kind::kGather ||
                       node->kind == Kind::kReshape || IsSum(node) ||
                       IsAnyMap(node, {"sqrt", "power"});
    if (IsAnyMap(node, {"exp", "sigmoid", "softplus"}) ||
        (node->kind == Kind::kConstant && node->as<Constant>().real >= 0) ||
        (moves && is_positive(node->operands[0])) ||
        (IsAnyMap(node, {"add", "multiply", "divide"}) &&
         std::ranges::all_of(node->operands, is_positive))) {
      positive.insert(node);
    }
  }
  return is_positive(value) && !value->fixed;
}

std::optional<Link> LinkOfConstraint(const std::string& constraint, Value x) {
  if (constraint == "simplex") return LogitLink(x);
  if (constraint == "positive_ordered") return LogLink(x);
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
    // A bound that is estimated too leaves no single scale.
    if (HasBounds(*declared) && natural != parameter.input &&
        draft.ParametersIn(natural).size() == 1) {
      known_[natural] = {parameter.input, parameter.input};
    } else if (const std::optional<Link> link = LinkOfConstraint(declared->constraint, natural)) {
      known_[natural] = *link;
    }
  }
  const FlatGraph& source = draft.source();
  for (const NamedValue& output : draft.built().outputs) {
    const int node = std::ranges::find(source.outputs, output.name, &FlatOutput::name)->node;
    const Value plain = WithoutChecks({output.value})[0];
    if (const auto link = LinkOfFunction(source, source.nodes[node], plain)) known_[plain] = *link;
  }
}

std::optional<Link> Links::Of(Value quantity) const {
  std::optional<Link> deepest;
  Value node = quantity;
  while (!known_.contains(node)) {
    const Value operand = VaryingOperand(node);
    if (!operand) return IsPositive(node) ? LogLink(node) : deepest;
    const bool reciprocal = IsMap(node, "divide") && node->operands[0]->fixed;
    if (reciprocal || IsAnyMap(node, {"exp", "exp2", "expm1", "sigmoid", "softplus", "tanh", "erf",
                                      "erfc", "atan", "atan2"})) {
      deepest = Link{operand, operand};
    } else if (IsMap(node, "sqrt")) {
      deepest = LogLink(node);
    } else if (!IsAnyMap(node, {"add", "subtract", "multiply", "divide", "negative", "power", "log",
                                "log1p"})) {
      return deepest;
    }
    node = operand;
  }
  return known_.at(node);
}

}  // namespace gradport::inference
