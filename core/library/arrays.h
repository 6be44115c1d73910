// Array operations that many definitions share. Axes here are not negative.
#pragma once

#include <limits>
#include <string>

#include "absl/types/span.h"
#include "core/graph/builder.h"

namespace gradport {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

void RequireValid(const Shape& shape);
void RequireRank(Value x, int least, absl::string_view what);
void RequireIntegers(Value x, absl::string_view what);

// Returns `value` with a check: the point fails unless `ok` holds. The message then gives the
// `requirement`, and the element of `shown` that broke it.
Value Require(Value value, Value ok, Value shown, std::string requirement);
// Require, for an `ok` and a `shown` that have only the leading axes of `value`.
Value RequireOfRows(Value value, Value ok, Value shown, std::string requirement);

// Inserts an axis of size 1.
Value ExpandDims(Value x, int axis);
inline Value AddLastAxis(Value x) { return ExpandDims(x, x.rank()); }
// Puts back, with size 1, the ascending `axes` that a reduction removed.
Value KeepDims(Value reduced, const Axes& axes);
Value Stack(absl::Span<const Value> arrays, int axis);
// The main diagonal of each matrix on the last two axes.
Value Diagonal(Value x);

// True when `x` only picks or moves the elements of its first operand, as a view or a gather does.
// An elementwise function of `x` can then be applied to that operand instead.
bool Rearranges(Value x);
// The operation of `x`, with `operand` in place of its operand at this position.
Value WithOperand(Value x, int position, Value operand);
// Rearranges `operand` as `x` rearranges its own. A null `operand` gives null.
Value RearrangedLike(Value x, Value operand);

inline Value SumAll(Value x) { return Sum(x, AllAxes(x.rank())); }
inline Value SumLast(Value x) { return Sum(x, {x.rank() - 1}); }
inline Value FiniteOrZero(Value x) { return Where(Apply("isfinite", x), x, 0); }
// The largest element where that is finite, and otherwise zero. Reverse mode takes it for a
// constant, so only a result that is the same for any shift may use it.
Value Shift(Value x, const Axes& axes);
Value LogSumExp(Value x, const Axes& axes);
Value LogSoftmax(Value x, const Axes& axes);
Value Softmax(Value x, const Axes& axes);

// NumPy's matmul.
Value MatMul(Value a, Value b);

}  // namespace gradport
