// Sizes, new arrays, and rearrangements.

#include <algorithm>

#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/scalar_ops.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

Value SizeOfAxis(Value x, int axis) {
  RequireRank(x, axis + 1, "x");
  return Extent(x.graph(), x.shape()[axis]);
}

Value Filled(const Call& call, double value) {
  return Full(call.graph(), value, {call.graph().default_float(), call.Sizes("shape")});
}

Value Arange(const Call& call) {
  const int64_t start = call.Has("start") ? call.Integer("start") : 0;
  const int64_t step = call.Integer("step", 1);
  if (step == 0) Refuse("step cannot be 0");
  const WideInteger span = WideInteger{call.Integer("stop")} - start;
  const WideInteger count = (span + step + (step > 0 ? -1 : 1)) / step;
  if (count > kMaxElements) Refuse("the range has too many elements");
  Graph& graph = call.graph();
  Value range = Iota(graph, {static_cast<int64_t>(std::max<WideInteger>(count, 0))}, 0);
  range = range * Integer(graph, step);
  return start == 0 ? range : range + Extent(graph, start);
}

Value Linspace(const Call& call) {
  const int64_t count = call.Integer("num", 50);
  RequireValid({count});
  const Value start = call[0], stop = call[1];
  if (start.rank() + stop.rank() > 0) Refuse("start and stop must be scalars");
  const Value index = Iota(call.graph(), {count}, 0);
  const Value last = Extent(call.graph(), std::max<int64_t>(count - 1, 1));
  // In this order, whole steps give whole numbers.
  return Where(Equal(index, last), stop, start + index * ((stop - start) / last));
}

Value Sizes(Value x) {
  if (x.rank() == 0) return Full(x.graph(), 0, {DType::kInt64, {0}});
  std::vector<Value> sizes;
  for (const int64_t size : x.shape()) sizes.push_back(Extent(x.graph(), size));
  return Stack(sizes, 0);
}

Value Reshaped(const Call& call) {
  const Value x = call[0];
  Shape shape = call.Integers("shape");
  if (auto* open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    RequireValid(shape);
    const int64_t known = Elements(shape);
    *open = known > 0 && x.elements() % known == 0 ? x.elements() / known : -1;
  }
  return Reshape(x, shape);
}

Value Transposed(const Call& call) {
  const Value x = call[0];
  Axes order = AllAxes(x.rank());
  std::ranges::reverse(order);
  if (call.Has("axes")) {
    order.clear();
    for (const int64_t axis : call.Integers("axes")) order.push_back(NormalAxis(axis, x.rank()));
  }
  return Transpose(x, order);
}

Value Stacked(const Call& call) {
  const std::vector<Value> arrays = call.Arrays("arrays");
  return Stack(arrays, call.Axis(arrays[0].rank() + 1, 0));
}

Value Concatenated(const Call& call) {
  const std::vector<Value> arrays = call.Arrays("arrays");
  const int axis = call.Axis(arrays[0].rank(), 0);
  return Concatenate(arrays, axis);
}

Value ColumnStack(const Call& call) {
  std::vector<Value> arrays = call.Arrays("arrays");
  for (Value& array : arrays) {
    if (array.rank() < 2) array = Reshape(array, {array.elements(), 1});
  }
  return Concatenate(arrays, 1);
}

Value Flipped(const Call& call) {
  Value x = call[0];
  for (const int axis : call.AxisSet(x.rank())) x = Reversed(x, axis);
  return x;
}

}  // namespace

FunctionGroup ShapeFunctions() {
  return {
      "Shapes",
      {
          {"len, rows", "x", "The size of the first axis.",
           [](Value x) { return SizeOfAxis(x, 0); }},
          {"cols", "x", "The size of the second axis.", [](Value x) { return SizeOfAxis(x, 1); }},
          {"size, num_elements", "x", "The number of elements.",
           [](Value x) { return Extent(x.graph(), x.elements()); }},
          {"shape", "x", "The sizes of the axes, as a vector.", Sizes},
          {"zeros", "shape", "An array of zeros.",
           [](const Call& call) { return Filled(call, 0); }},
          {"ones", "shape", "An array of ones.", [](const Call& call) { return Filled(call, 1); }},
          {"full", "shape, value", "An array filled with the value.",
           [](const Call& call) { return BroadcastTo(call[1], call.Sizes("shape")); }},
          {"zeros_like", "x", "Zeros with the type of x.", [](Value x) { return FullLike(x, 0); }},
          {"ones_like", "x", "Ones with the type of x.", [](Value x) { return FullLike(x, 1); }},
          {"arange", "stop | start, stop, step?", "The integers from start, or 0, up to stop.",
           Arange},
          {"linspace", "start, stop, num?",
           "num numbers, or 50, in equal steps from start to stop.", Linspace},
          {"reshape", "x, shape",
           "The elements of x, in row-major order, in a new shape. One size may be -1.", Reshaped},
          {"ravel", "x", "All elements as a vector, in row-major order.",
           [](Value x) { return Reshape(x, {x.elements()}); }},
          {"transpose", "x, axes?", "`x.T`: the axes reversed, or in the order given.", Transposed},
          {"broadcast_to", "x, shape", "x, repeated to fill the shape.",
           [](const Call& call) { return BroadcastTo(call[0], call.Sizes("shape")); }},
          {"stack", "arrays, *, axis?", "Joins a list of arrays along a new axis.", Stacked},
          {"concatenate", "arrays, *, axis?",
           "Joins a list of arrays along an axis that they have.", Concatenated},
          {"column_stack", "arrays", "Puts a list of vectors and matrices side by side.",
           ColumnStack},
          {"flip", "x, *, axis?", "Reverses the axis, or all axes.", Flipped},
      }};
}

}  // namespace gradport
