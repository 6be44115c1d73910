#include "core/graph/traverse.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/loop.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

std::string Describe(const Window& window) {
  return absl::StrJoin(window, ", ", [](std::string* out, const WindowAxis& entry) {
    if (entry.axis == WindowAxis::kNoAxis) return absl::StrAppend(out, entry.start);
    if (entry.start != 0) absl::StrAppend(out, entry.start, "+");
    if (entry.step != 1) absl::StrAppend(out, entry.step, "*");
    absl::StrAppend(out, "i", entry.axis);
  });
}

std::string Describe(const Reduction& reduction) {
  return absl::StrCat(Name(reduction.op), "{", absl::StrJoin(reduction.axes, ", "), "}");
}

std::string Describe(ScanOp op) {
  constexpr const char* kNames[] = {"scan", "chain_scan", "log_scan"};
  return kNames[static_cast<int>(op)];
}

std::string Describe(const SolveInfo& solve) {
  return absl::StrCat(solve.chain ? "chain_" : "", "solve", solve.unit_diagonal ? "_unit" : "",
                      solve.transposed ? "_transposed" : "");
}

std::string Describe(const LoopInfo& loop) {
  constexpr const char* kParts[] = {"last ", "before ", "emitted "};
  return absl::StrCat(kParts[static_cast<int>(loop.part)], loop.number, " of loop",
                      loop.body->backward ? " backward" : "", " {\n", ToString(loop.body->Roots()),
                      "}");
}

std::string Describe(const Node& node) {
  switch (node.kind) {
    case Kind::kInput:
      return absl::StrCat(node.fixed ? "data " : "input ", node.as<InputInfo>().name);
    case Kind::kLiteral:
      return "literal";
    case Kind::kConstant:
      return IsInteger(node.dtype) ? absl::StrCat(node.as<Constant>().integer)
                                   : AllDigits(node.as<Constant>().real);
    case Kind::kIota:
      return "iota";
    case Kind::kMap:
      return std::string(node.as<const ScalarOp*>()->name);
    case Kind::kView:
      return absl::StrCat("view[", Describe(node.as<Window>()), "]");
    case Kind::kEmbed:
      return absl::StrCat("embed[", Describe(node.as<Window>()), "]");
    case Kind::kReshape:
      return "reshape";
    case Kind::kJoin:
      return absl::StrCat("join{", node.as<JoinInfo>().axis, "}");
    case Kind::kReduce:
      return Describe(node.as<Reduction>());
    case Kind::kGather:
      return "gather";
    case Kind::kScatterAdd:
      return "scatter_add";
    case Kind::kCheck:
      return "check";
    case Kind::kScan:
      return Describe(node.as<ScanOp>());
    case Kind::kCholesky:
      return "cholesky";
    case Kind::kTriangularSolve:
      return Describe(node.as<SolveInfo>());
    case Kind::kLoop:
      return Describe(node.as<LoopInfo>());
  }
  return "";
}

}  // namespace

absl::string_view Name(ReduceOp op) {
  constexpr absl::string_view kNames[] = {"sum", "prod", "max", "min"};
  return kNames[static_cast<int>(op)];
}

std::vector<Value> TopologicalOrder(absl::Span<const Value> roots) {
  absl::flat_hash_set<Value> seen;
  std::vector<Value> order;
  auto visit = [&](Value value) {
    if (seen.insert(value).second) order.push_back(value);
  };
  for (Value root : roots) visit(root);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t next = 0; next < order.size(); ++next) {
    for (Value operand : order[next]->operands) visit(operand);
  }
  std::ranges::sort(order, {}, [](Value value) { return value->id; });
  return order;
}

Value Rebuild(Value node, absl::Span<const Value> operands) {
  if (std::ranges::equal(operands, node->operands)) return node;
  switch (node->kind) {
    case Kind::kMap:
      if (IsMap(node, "cast")) return Cast(operands[0], node.dtype());
      if (IsMap(node, "chain")) return Chain(operands[0], operands[1]);
      return Map(node->as<const ScalarOp*>()->name, operands);
    case Kind::kView:
      return View(operands[0], node.shape(), node->as<Window>());
    case Kind::kEmbed:
      return Embed(operands[0], node.shape(), node->as<Window>());
    case Kind::kReshape:
      return Reshape(operands[0], node.shape());
    case Kind::kJoin:
      return Concatenate(operands, node->as<JoinInfo>().axis);
    case Kind::kReduce:
      return Reduce(node->as<Reduction>().op, operands[0], node->as<Reduction>().axes);
    case Kind::kGather:
      return Gather(operands[0], operands.subspan(1));
    case Kind::kScatterAdd:
      return ScatterAdd(operands[0], operands.subspan(1), node.shape());
    case Kind::kScan:
      if (node->as<ScanOp>() == ScanOp::kLogSum) return LogScan(operands[0]);
      return (node->as<ScanOp>() == ScanOp::kChain ? ChainScan : Scan)(operands[0], operands[1]);
    case Kind::kCholesky:
      return Cholesky(operands[0]);
    case Kind::kTriangularSolve:
      return TriangularSolve(operands[0], operands[1], node->as<SolveInfo>());
    default:
      return node.graph().Intern(
          {node->kind, node.dtype(), node.shape(), {operands.begin(), operands.end()}, node->info});
  }
}

std::vector<Value> Rewrite(absl::Span<const Value> roots,
                           absl::FunctionRef<Value(Value old, Value rebuilt)> replace) {
  absl::flat_hash_map<Value, Value> replaced;
  auto replacements = [&](absl::Span<const Value> values) {
    std::vector<Value> results;
    for (Value value : values) results.push_back(replaced.at(value));
    return results;
  };
  for (Value node : TopologicalOrder(roots)) {
    const OnBehalfOf origin(node);
    replaced.emplace(node, replace(node, Rebuild(node, replacements(node->operands))));
  }
  return replacements(roots);
}

std::string ToString(absl::Span<const Value> roots) {
  absl::flat_hash_map<Value, size_t> numbers;
  auto print = [&](std::string* out, Value value) { absl::StrAppend(out, "%", numbers.at(value)); };
  std::string text;
  for (Value node : TopologicalOrder(roots)) {
    numbers.emplace(node, numbers.size());
    absl::StrAppend(&text, "%", numbers.at(node), " = ", Describe(*node));
    if (!node->operands.empty()) {
      absl::StrAppend(&text, "(", absl::StrJoin(node->operands, ", ", print), ")");
    }
    absl::StrAppend(&text, " : ", ToString(node.type()), "\n");
  }
  return absl::StrCat(text, "return ", absl::StrJoin(roots, ", ", print), "\n");
}

}  // namespace gradport
