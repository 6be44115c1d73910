// The reductions, indexing and checks of builder.h.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"

namespace gradport {
namespace {

// The indices in their common shape.
absl::InlinedVector<Value, 3> BroadcastIndices(absl::Span<const Value> indices,
                                               const Shape& indexed) {
  if (indices.empty() || indices.size() > indexed.size()) {
    Refuse("an array of shape ", ToString(indexed), " cannot take ", indices.size(), " indices");
  }
  Shape shape;
  for (Value index : indices) {
    if (!IsInteger(index.dtype())) Refuse("indices must be integers, not ", Name(index.dtype()));
    std::optional<Shape> common = BroadcastShapes(shape, index.shape());
    if (!common) {
      Refuse("cannot broadcast indices of shapes ", ToString(shape), " and ",
             ToString(index.shape()));
    }
    shape = *std::move(common);
  }
  absl::InlinedVector<Value, 3> broadcast;
  for (Value index : indices) broadcast.push_back(BroadcastTo(index, shape));
  return broadcast;
}

Shape GatheredShape(absl::Span<const Value> indices, const Shape& indexed) {
  Shape shape = indices[0].shape();
  shape.insert(shape.end(), indexed.begin() + indices.size(), indexed.end());
  return shape;
}

}  // namespace

Axes AllAxes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes OtherAxes(int rank, const Axes& axes) {
  Axes others;
  for (int axis = 0; axis < rank; ++axis) {
    if (!absl::c_linear_search(axes, axis)) others.push_back(axis);
  }
  return others;
}

Shape SizesAt(const Shape& shape, const Axes& axes) {
  Shape sizes;
  for (int axis : axes) sizes.push_back(shape[axis]);
  return sizes;
}

Constant IdentityOf(ReduceOp op, DType dtype) {
  if (op == ReduceOp::kSum) return {};
  const bool lowest = op == ReduceOp::kMax;
  if (op == ReduceOp::kProd || (dtype == DType::kBool && !lowest)) return {1, 1};
  if (dtype == DType::kBool) return {};
  if (IsFloat(dtype)) return {(lowest ? -1 : 1) * std::numeric_limits<double>::infinity()};
  const int64_t highest = dtype == DType::kInt32 ? std::numeric_limits<int32_t>::max()
                                                 : std::numeric_limits<int64_t>::max();
  return {.integer = lowest ? -highest - 1 : highest};
}

Value Reduce(ReduceOp op, Value operand, const Axes& axes) {
  Graph& graph = operand.graph();
  const Axes kept = OtherAxes(operand.rank(), axes);
  if (kept.size() + axes.size() != operand.rank()) {
    Refuse("a reduction must name distinct axes of shape ", ToString(operand.shape()));
  }
  const bool arithmetic = op == ReduceOp::kSum || op == ReduceOp::kProd;
  if (arithmetic && !IsFloat(operand.dtype())) operand = Cast(operand, DType::kInt64);
  if (axes.empty()) return operand;
  const Shape shape = SizesAt(operand.shape(), kept);
  if (operand.elements() == 0) return BroadcastTo(Identity(graph, op, operand.dtype()), shape);

  // Loop only over the axes along which the operand changes.
  Axes looped, looped_reduced, looped_kept;
  int64_t repeats = 1;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    const bool reduced = absl::c_linear_search(axes, axis);
    const bool varies = VariesAlong(operand, axis) || (reduced && op == ReduceOp::kProd);
    if (!varies || operand.shape()[axis] == 1) {
      if (reduced) repeats *= operand.shape()[axis];
      continue;
    }
    if (reduced) {
      looped_reduced.push_back(static_cast<int>(looped.size()));
    } else {
      looped_kept.push_back(static_cast<int>(absl::c_find(kept, axis) - kept.begin()));
    }
    looped.push_back(axis);
  }
  Value result = KeepAxes(operand, looped);
  if (!looped_reduced.empty()) {
    result = graph.Intern({Kind::kReduce,
                           operand.dtype(),
                           SizesAt(shape, looped_kept),
                           {result},
                           Reduction{op, std::move(looped_reduced)}});
  }
  if (op == ReduceOp::kSum && repeats > 1 && !IsUniform(result, 0)) {
    result = result * Cast(Extent(graph, repeats), result.dtype());
  }
  return BroadcastInto(result, shape, looped_kept);
}

Value Gather(Value table, absl::Span<const Value> indices) {
  auto operands = BroadcastIndices(indices, table.shape());
  const Shape shape = GatheredShape(operands, table.shape());
  if (table.elements() == 0 || operands[0].elements() == 0) {
    return Full(table.graph(), 0, {table.dtype(), shape});
  }
  // Where every index repeats along an axis, gather once and repeat the result.
  const int listed = operands[0].rank();
  Axes varying;
  for (int axis = 0; axis < listed; ++axis) {
    if (std::ranges::any_of(operands, [&](Value index) { return VariesAlong(index, axis); }))
      varying.push_back(axis);
  }
  if (varying.size() < listed) {
    for (Value& index : operands) index = KeepAxes(index, varying);
    for (int axis = listed; axis < shape.size(); ++axis) varying.push_back(axis);
    return BroadcastInto(Gather(table, operands), shape, varying);
  }
  operands.insert(operands.begin(), table);
  return table.graph().Intern({Kind::kGather, table.dtype(), shape, std::move(operands)});
}

Value ScatterAdd(Value updates, absl::Span<const Value> indices, const Shape& shape) {
  auto operands = BroadcastIndices(indices, shape);
  if (GatheredShape(operands, shape).empty()) {  // Kernels scatter rows, so there must be one.
    for (Value& index : operands) index = Reshape(index, {1});
  }
  if (!IsFloat(updates.dtype())) updates = Cast(updates, DType::kInt64);
  updates = BroadcastTo(updates, GatheredShape(operands, shape));
  if (IsUniform(updates, 0) || updates.elements() == 0 || absl::c_linear_search(shape, 0)) {
    return Full(updates.graph(), 0, {updates.dtype(), shape});
  }
  operands.insert(operands.begin(), updates);
  return updates.graph().Intern({Kind::kScatterAdd, updates.dtype(), shape, std::move(operands)});
}

Value Check(Value value, Value ok, Value shown, CheckInfo::Scope scope, std::string requirement) {
  if (ok.elements() == 0 || IsUniform(ok, 1)) return value;
  Graph& graph = value.graph();
  return graph.Intern({Kind::kCheck,
                       value.dtype(),
                       value.shape(),
                       {value, ok, BroadcastTo(shown, ok.shape())},
                       CheckInfo{scope, std::move(requirement), graph.place()}});
}

}  // namespace gradport
