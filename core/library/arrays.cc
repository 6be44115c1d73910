#include "core/library/arrays.h"

#include <algorithm>
#include <vector>

#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/library/accurate.h"

namespace gradport {
namespace {

// x less its largest element. Where there is just one, its place holds a constant 0, so that
// derivatives by it add up the other shares and never subtract its own from 1.
Value FromLargest(Value x, const Axes& axes) {
  const Value shift = KeepDims(Shift(x, axes), axes);
  const Value largest = Equal(x, shift);
  const Value alone = KeepDims(Equal(Sum(Cast(largest, x.dtype()), axes), 1), axes);
  const Value own = KeepDims(Sum(Where(largest, x, 0.0), axes), axes);
  return Where(largest & alone, 0.0, x - Where(alone, own, shift));
}

// log(sum(exp(x))) where the largest x is 0. Its 1 stays out of the sum, or it would swamp a rest
// below 1e-16.
Value LogSumExpShifted(Value x, const Axes& axes) {
  const Value largest = Equal(x, 0.0);
  return Apply("log1p", Sum(Exp(x) - largest, axes) + (Sum(largest, axes) - 1));
}

}  // namespace

void RequireValid(const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    Refuse("a size cannot be negative, as in ", ToString(shape));
  if (!IsValid(shape)) Refuse("shape ", ToString(shape), " has too many axes or elements");
}

void RequireRank(Value x, int least, absl::string_view what) {
  if (x.rank() >= least) return;
  Refuse(what, " must be ", least == 1 ? "a vector" : "a matrix", ", but has shape ",
         ToString(x.shape()));
}

void RequireIntegers(Value x, absl::string_view what) {
  if (x.dtype() <= DType::kInt64) return;
  Refuse(what, " must be integers, not ", Name(x.dtype()), "; factor(x) or int(x) makes them");
}

Value Require(Value value, Value ok, Value shown, std::string requirement) {
  return Check(value, ok, shown, CheckInfo::Scope::kPoint, std::move(requirement));
}

Value RequireOfRows(Value value, Value ok, Value shown, std::string requirement) {
  while (ok.rank() > 0 && ok.rank() < value.rank()) {
    ok = AddLastAxis(ok);
    shown = AddLastAxis(shown);
  }
  return Require(value, ok, shown, std::move(requirement));
}

Value ExpandDims(Value x, int axis) { return KeepDims(x, {axis}); }

Value KeepDims(Value reduced, const Axes& axes) {
  Shape shape = reduced.shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  RequireValid(shape);
  return BroadcastInto(reduced, shape, OtherAxes(static_cast<int>(shape.size()), axes));
}

Value Stack(absl::Span<const Value> arrays, int axis) {
  std::vector<Value> slices;
  slices.reserve(arrays.size());
  for (const Value array : arrays) {
    if (array.shape() != arrays[0].shape()) {
      Refuse("the arrays must have one shape, but have ", ToString(arrays[0].shape()), " and ",
             ToString(array.shape()));
    }
    slices.push_back(ExpandDims(array, axis));
  }
  return Concatenate(slices, axis);
}

Value Diagonal(Value x) {
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  shape.back() = std::min(shape.back(), x.shape().back());
  Window window(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) window[axis].axis = std::min(axis, x.rank() - 2);
  return View(x, shape, window);
}

bool Rearranges(Value x) {
  return x->kind == Kind::kView || x->kind == Kind::kReshape || x->kind == Kind::kGather ||
         x->kind == Kind::kCheck || IsMap(x, "cast");
}

Value WithOperand(Value x, int position, Value operand) {
  std::vector<Value> operands(x->operands.begin(), x->operands.end());
  operands[position] = operand;
  return Rebuild(x, operands);
}

Value RearrangedLike(Value x, Value operand) {
  return operand ? WithOperand(x, 0, operand) : Value();
}

Value Shift(Value x, const Axes& axes) {
  // Tangents are then measured from the largest element's, so that its curvature, p * (1 - p), is
  // not lost where p rounds to 1. The gradient pays nothing for that.
  return FiniteOrZero(Apply("forward_only", Reduce(ReduceOp::kMax, x, axes)));
}

Value LogSumExp(Value x, const Axes& axes) {
  x = AsFloat(x);
  const Value shift = Shift(x, axes);
  return shift + LogSumExpShifted(x - KeepDims(shift, axes), axes);
}

Value LogSoftmax(Value x, const Axes& axes) {
  const Value shifted = FromLargest(AsFloat(x), axes);
  return shifted - KeepDims(LogSumExpShifted(shifted, axes), axes);
}

Value Softmax(Value x, const Axes& axes) {
  const Value weights = Exp(FromLargest(AsFloat(x), axes));
  return WithLog(weights / KeepDims(Sum(weights, axes), axes), LogSoftmax(x, axes));
}

Value MatMul(Value a, Value b) {
  const auto refuse = [&](absl::string_view reason) {
    Refuse("cannot multiply shapes ", ToString(a.shape()), " and ", ToString(b.shape()), ": ",
           reason);
  };
  if (a.rank() == 0 || b.rank() == 0) refuse("use * for a scalar");
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  if (a.shape().back() != b.shape()[b.rank() - (has_columns ? 2 : 1)])
    refuse("the inner sizes differ");

  // Line both up as [batch..., i, k, j], less i or j for a vector.
  Value left = has_columns ? AddLastAxis(a) : a;
  Value right = has_rows && has_columns ? ExpandDims(b, b.rank() - 2) : b;
  if (!BroadcastShapes(left.shape(), right.shape())) refuse("the leading axes do not broadcast");
  const Value products = left * right;
  return Sum(products, {products.rank() - (has_columns ? 2 : 1)});
}

}  // namespace gradport
