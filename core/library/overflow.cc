#include "core/library/overflow.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "core/graph/builder.h"
#include "core/graph/loop.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

// Bounds on the magnitudes of integer nodes. Any int64 is within kFull.
using Bounds = absl::flat_hash_map<Value, double>;
constexpr double kFull = 0x1p63;

double BoundOf(const Bounds& bounds, Value value) {
  if (value.dtype() == DType::kBool) return 1;
  const auto found = bounds.find(value);
  return found == bounds.end() ? kFull : found->second;
}

// The bound of an operation that can leave its operands' range, before any wrapping.
std::optional<double> GrownBound(const Bounds& bounds, Value node) {
  if (node->operands.empty()) return std::nullopt;
  const Value operand = node->operands[0];
  const double first = BoundOf(bounds, operand);
  const double last = BoundOf(bounds, node->operands.back());
  if (IsMap(node, "add") || IsMap(node, "subtract")) return first + last;
  if (IsMap(node, "multiply")) return first * last;
  if (IsMap(node, "negative") || IsMap(node, "abs") || IsMap(node, "floor_divide")) return first;
  if (node->kind == Kind::kScatterAdd) return first * static_cast<double>(operand.elements());
  if (node->kind == Kind::kScan) {
    const auto length = static_cast<double>(node.shape()[0]);
    return std::pow(std::max(first, 1.0), length - 1) * last * length;
  }
  if (node->kind != Kind::kReduce) return std::nullopt;
  const auto& [op, axes] = node->as<Reduction>();
  const auto count = static_cast<double>(Elements(SizesAt(operand.shape(), axes)));
  if (op == ReduceOp::kSum) return first * count;
  if (op == ReduceOp::kProd) return std::pow(first, count);
  return std::nullopt;
}

// The bound of any other node.
double KeptBound(const Bounds& bounds, Value node) {
  double bound = 0;
  switch (node->kind) {
    case Kind::kConstant:
      return std::abs(node->as<Constant>().real);
    case Kind::kIota:
      return static_cast<double>(node.elements());
    case Kind::kInput:  // The only stand-in that is data is the row of a loop.
      return IsStandIn(node) && node->fixed ? static_cast<double>(kMaxElements) : kFull;
    case Kind::kLiteral:
      for (int64_t i = 0; i < node.elements(); ++i)
        bound = std::max(bound, std::abs(node->as<LiteralInfo>()->DoubleAt(i)));
      return bound;
    case Kind::kMap:
    case Kind::kJoin:
      for (const Value operand : node->operands) bound = std::max(bound, BoundOf(bounds, operand));
      return bound;
    case Kind::kView:
    case Kind::kEmbed:
    case Kind::kReshape:
    case Kind::kReduce:
    case Kind::kGather:
    case Kind::kCheck:
      return BoundOf(bounds, node->operands[0]);
    default:
      return kFull;
  }
}

// Repeats the operation in floating point. A wrap is off by a multiple of 2^64, and rounding by
// far less.
Value Checked(Value node) {
  std::vector<Value> operands(node->operands.begin(), node->operands.end());
  const size_t numbers =
      node->kind == Kind::kScatterAdd ? 1 : operands.size();  // The rest are indices.
  for (size_t k = 0; k < numbers; ++k) operands[k] = Cast(operands[k], DType::kFloat64);
  const Value approximate = Rebuild(node, operands);
  const Value wrapped = LessEqual(0x1p62, Abs(approximate - node));
  return Check(node, ~wrapped, approximate, CheckInfo::Scope::kCall,
               "the result of integer arithmetic must fit in int64");
}

}  // namespace

std::vector<Value> CheckOverflow(absl::Span<const Value> roots,
                                 absl::FunctionRef<std::string(Value)> place_of) {
  Bounds bounds;
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    if (!IsInteger(old.dtype())) return rebuilt;
    const std::optional<double> grown = GrownBound(bounds, old);
    const double bound = grown ? *grown : KeptBound(bounds, old);
    bounds[old] = std::min(bound, old.dtype() == DType::kInt32 ? 0x1p31 : kFull);
    if (!grown || *grown < kFull) return rebuilt;
    old.graph().set_place(place_of(old));
    return Checked(rebuilt);
  });
}

}  // namespace gradport
