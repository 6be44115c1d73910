#include "core/autodiff/partials.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

// The longest axis whose products of all other elements are spelled out, at a quadratic cost.
constexpr int64_t kGroupSize = 8;

// For each element, the product of the others on the last axis. It never divides, so it is right
// at every order with any number of zeros. Recurses once for each factor of kGroupSize.
Value ProductOfOthers(Value x) {
  Graph& graph = x.graph();
  const int last = x.rank() - 1;
  const int64_t length = x.shape()[last];
  if (length <= kGroupSize) {
    const Shape pairs = Joined(x.shape(), {length});
    Axes axes = AllAxes(x.rank());
    axes.back() = last + 1;
    const Value itself = Equal(Iota(graph, pairs, last), Iota(graph, pairs, last + 1));
    return Reduce(ReduceOp::kProd, Where(itself, 1, BroadcastInto(x, pairs, axes)), {last + 1});
  }
  const Shape leading = SizesAt(x.shape(), AllAxes(last));
  const int64_t count = CeilDiv(length, kGroupSize);
  if (const int64_t missing = count * kGroupSize - length; missing > 0) {
    x = Concatenate({x, Full(graph, 1, {x.dtype(), Joined(leading, {missing})})}, last);
  }
  const Value groups = Reshape(x, Joined(leading, {count, kGroupSize}));
  const Value other_groups = ProductOfOthers(Reduce(ReduceOp::kProd, groups, {last + 1}));
  const Value others = Chain(ProductOfOthers(groups),
                             BroadcastInto(other_groups, groups.shape(), AllAxes(last + 1)));
  return Slice(Reshape(others, x.shape()), last, 0, length);
}

Value ProductPartial(Value reduce) {
  const Value x = reduce->operands[0];
  const Axes& axes = reduce->as<Reduction>().axes;
  Axes order = OtherAxes(x.rank(), axes);
  order.insert(order.end(), axes.begin(), axes.end());
  const Value moved = Transpose(x, order);
  const Shape flat = Joined(reduce.shape(), {Elements(SizesAt(x.shape(), axes))});
  const Value others = Reshape(ProductOfOthers(Reshape(moved, flat)), moved.shape());
  return BroadcastInto(others, x.shape(), order);
}

// Ties share equally. A NaN is the extreme wherever there is one.
Value ExtremePartial(Value reduce) {
  const Value x = reduce->operands[0];
  const Value extreme = Equal(x, Unreduce(reduce, reduce)) | Apply("isnan", x);
  const Value ties = Sum(Cast(extreme, x.dtype()), reduce->as<Reduction>().axes);
  return Where(extreme, Unreduce(reduce, 1 / ties), 0);
}

}  // namespace

bool CarriesDerivative(Value node, int by) {
  const Value operand = node->operands[by];
  if (!IsFloat(node.dtype()) || !IsFloat(operand.dtype())) return false;
  if (node->kind == Kind::kMap) return node->as<const ScalarOp*>()->partial != nullptr;
  return node->kind != Kind::kCheck || by == 0;
}

Value ChainThroughMap(Value map, int by, Value derivative) {
  const Value partial =
      NullIfZero(map->as<const ScalarOp*>()->partial({.x = map->operands, .y = map, .by = by}));
  if (!partial) return {};
  return NullIfZero(Chain(Cast(derivative, map.dtype()), Cast(partial, map.dtype())));
}

Value ReductionPartial(Value reduce) {
  const bool product = reduce->as<Reduction>().op == ReduceOp::kProd;
  return Cast(product ? ProductPartial(reduce) : ExtremePartial(reduce), reduce.dtype());
}

Value Unreduce(Value reduce, Value reduced) {
  const Value operand = reduce->operands[0];
  return BroadcastInto(reduced, operand.shape(),
                       OtherAxes(operand.rank(), reduce->as<Reduction>().axes));
}

Axes RepeatedAxes(Value view) {
  Axes repeated;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (!VariesAlong(view, axis)) repeated.push_back(axis);
  }
  return repeated;
}

bool IsBroadcast(Value value) {
  return value->kind == Kind::kView && Elements(SizesAt(value.shape(), RepeatedAxes(value))) > 1;
}

bool IsBroadcastProduct(Value value) {
  return (IsMap(value, "multiply") || IsMap(value, "chain")) &&
         std::ranges::any_of(value->operands, IsBroadcast);
}

Value AddDerivatives(Value a, Value b) {
  if (!a || !b) return a ? a : b;
  return a + b;
}

Value NullIfZero(Value derivative) {
  return derivative && !IsUniform(derivative, 0) ? derivative : Value();
}

void RequireMatchingTypes(absl::Span<const Value> values, absl::Span<const Value> derivatives,
                          absl::string_view noun) {
  if (values.size() != derivatives.size()) {
    Refuse("expected ", values.size(), " ", noun, "s, but got ", derivatives.size());
  }
  for (size_t k = 0; k < values.size(); ++k) {
    if (values[k].type() == derivatives[k].type()) continue;
    Refuse(noun, " ", k, " must be ", ToString(values[k].type()), ", but is ",
           ToString(derivatives[k].type()));
  }
}

}  // namespace gradport
