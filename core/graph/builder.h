// Builds nodes, simplifying as it goes. Bad shapes and types throw GraphError (see error.h).
//
// These are primitives: axes are not negative, and indices are not checked. What users call, with
// NumPy's conventions, is in core/library.
#pragma once

#include <optional>
#include <string>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Leaves.

Value Input(Graph& graph, std::string name, const ArrayType& type, bool fixed);
Value Literal(Graph& graph, HostArray array);
// Reads `real` for a float or bool, and `integer` for an integer.
Value MakeConstant(Graph& graph, Constant constant, DType dtype);
Value Scalar(Graph& graph, double value, DType dtype = DType::kFloat64);
Value Integer(Graph& graph, int64_t value);
// An int64 that comes from an array's size. Kernels take it as an argument, so a new size does not
// need a new program.
Value Extent(Graph& graph, int64_t value);
Value Full(Graph& graph, double value, const ArrayType& type);
inline Value FullLike(Value like, double value) { return Full(like.graph(), value, like.type()); }
// Each element's coordinate on `axis`.
Value Iota(Graph& graph, const Shape& shape, int axis);

// The constant that fills `value`, if it is a constant or a broadcast of one.
std::optional<Constant> UniformConstant(Value value);
// True when every element of `value` is `number`. It is false for an Extent, whose value changes
// with the data.
bool IsUniform(Value value, double number);

// Elementwise operations. Operands broadcast and promote as in NumPy, except that an integer never
// widens a float, and that arithmetic on integers and bools is done in int64.

// `op` is a name in the table of scalar_ops.h.
Value Map(absl::string_view op, absl::Span<const Value> operands);
Value Cast(Value value, DType dtype);
// The type that `values` promote to.
DType CommonType(absl::Span<const Value> values);
// The common type of `values` if that is a float type, and otherwise the graph's default float.
DType FloatType(absl::Span<const Value> values);
inline Value AsFloat(Value x) { return Cast(x, FloatType({x})); }

// The product of the chain rule. It is zero when either multiplicand is zero, even if the other is
// inf or NaN. Kernels first run it as a plain product, and run again with those tests if a result
// is NaN. So use it only in derivatives, where a NaN always reaches a result.
Value Chain(Value a, Value b);

// An operand that may be a plain number. At least one of an operation's operands is a Value.
struct Operand {
  Operand(Value value) : value(value) {}                  // NOLINT(google-explicit-constructor)
  Operand(double number) : number(number) {}              // NOLINT(google-explicit-constructor)
  Operand(int number) : number(number), integer(true) {}  // NOLINT(google-explicit-constructor)

  Value value;
  double number = 0;
  bool integer = false;
};

Value MapOperands(absl::string_view op, absl::Span<const Operand> operands);

// Apply("atan2", y, 1.0)
template <typename... Operands>
Value Apply(absl::string_view op, Operands... operands) {
  return MapOperands(op, {Operand(operands)...});
}

inline Value operator+(Operand a, Operand b) { return Apply("add", a, b); }
inline Value operator-(Operand a, Operand b) { return Apply("subtract", a, b); }
inline Value operator*(Operand a, Operand b) { return Apply("multiply", a, b); }
inline Value operator/(Operand a, Operand b) { return Apply("divide", a, b); }
inline Value operator-(Value a) { return Apply("negative", a); }
inline Value operator&(Value a, Value b) { return Apply("logical_and", a, b); }
inline Value operator|(Value a, Value b) { return Apply("logical_or", a, b); }
inline Value operator~(Value a) { return Apply("logical_not", a); }
inline Value Less(Operand a, Operand b) { return Apply("less", a, b); }
inline Value LessEqual(Operand a, Operand b) { return Apply("less_equal", a, b); }
inline Value Equal(Operand a, Operand b) { return Apply("equal", a, b); }
inline Value NotEqual(Operand a, Operand b) { return Apply("not_equal", a, b); }
inline Value Where(Value test, Operand a, Operand b) { return Apply("where", test, a, b); }
inline Value Exp(Value a) { return Apply("exp", a); }
inline Value Log(Value a) { return Apply("log", a); }
inline Value Sqrt(Value a) { return Apply("sqrt", a); }
inline Value Abs(Value a) { return Apply("abs", a); }
inline Value StopGradient(Value a) { return Apply("stop_gradient", a); }

// Rearrangements.

// out[i] = operand[window(i)]. The window must stay inside the operand.
Value View(Value operand, const Shape& shape, Window window);
// out[window(i)] = operand[i], and zero elsewhere. `window` must use every axis of `operand`.
Value Embed(Value operand, const Shape& shape, Window window);
Value Reshape(Value operand, const Shape& shape);

// NumPy's broadcast of two shapes; nothing when they do not fit.
std::optional<Shape> BroadcastShapes(const Shape& a, const Shape& b);
Value BroadcastTo(Value operand, const Shape& shape);
// Axis k of the operand becomes axis `axes[k]` of the result, and the rest repeat it.
Value BroadcastInto(Value operand, const Shape& shape, const Axes& axes);
// False when `value` is a view that repeats along `axis`.
bool VariesAlong(Value value, int axis);
// Axis k of the result is axis `axes[k]` of the operand; the others are taken at 0.
Value KeepAxes(Value operand, const Axes& axes);
// Axis k of the result is axis `order[k]` of the operand.
Value Transpose(Value operand, const Axes& order);
Value MoveLeadingAxesLast(Value operand, int count);
Value Slice(Value operand, int axis, int64_t start, int64_t count, int64_t step = 1);
Value Concatenate(absl::Span<const Value> operands, int axis);
// The slice of `whole` that lies where the kJoin node `join` has its operand number `piece`.
// `whole` has the shape of `join`.
Value PieceOf(Value join, int piece, Value whole);

// Reductions and indexing.

// Sums and products of integers and bools are int64.
Value Reduce(ReduceOp op, Value operand, const Axes& axes);
inline Value Sum(Value operand, const Axes& axes) { return Reduce(ReduceOp::kSum, operand, axes); }
Axes AllAxes(int rank);
// The axes below `rank` that are not in `axes`.
Axes OtherAxes(int rank, const Axes& axes);
// The sizes of `shape` on `axes`.
Shape SizesAt(const Shape& shape, const Axes& axes);
// The result of reducing no elements with `op`, such as 0 for a sum.
Constant IdentityOf(ReduceOp op, DType dtype);
inline Value Identity(Graph& graph, ReduceOp op, DType dtype) {
  return MakeConstant(graph, IdentityOf(op, dtype), dtype);
}

// The indices broadcast against each other and address the leading axes.
Value Gather(Value table, absl::Span<const Value> indices);
Value ScatterAdd(Value updates, absl::Span<const Value> indices, const Shape& shape);

// Returns `value`, with the requirement that every element of `ok` is true. The error message
// quotes the element of `shown` at the position that failed. If `ok` broadcasts to the shape of
// `value`, each of its elements guards the matching ones of `value`. Otherwise all of `ok` guards
// every one.
Value Check(Value value, Value ok, Value shown, CheckInfo::Scope scope, std::string requirement);

}  // namespace gradport
