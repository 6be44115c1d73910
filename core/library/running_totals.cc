// Running totals and the linear recurrence.

#include "core/library/running_totals.h"

#include <optional>
#include <utility>

#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

Value SwapWithFirst(Value x, int axis) {
  Axes order = AllAxes(x.rank());
  std::swap(order[0], order[axis]);
  return Transpose(x, order);
}

// out[i, ..., j] is x[j, ...] up to j = i, and `neutral` after that.
Value Prefixes(Value x, Operand neutral) {
  Shape shape = x.shape();
  shape.push_back(x.shape()[0]);
  Axes axes = AllAxes(x.rank());
  axes[0] = x.rank();
  const Value reached = LessEqual(Iota(x.graph(), shape, x.rank()), Iota(x.graph(), shape, 0));
  return Where(reached, BroadcastInto(x, shape, axes), neutral);
}

Value RunningProduct(Value x) {
  if (x.shape()[0] <= kLongestMasked) return Reduce(ReduceOp::kProd, Prefixes(x, 1), {x.rank()});
  return Scan(x, Where(Equal(Iota(x.graph(), x.shape(), 0), 0), x, 0));
}

// `run` works along the first axis. With no axis given, it gets all elements as a vector.
Definition Running(Value (*run)(Value)) {
  return [run](const Call& call) {
    const Value x = call[0];
    if (!call.Has("axis")) return run(Reshape(x, {x.elements()}));
    const int axis = call.Axis(x.rank(), 0);
    return SwapWithFirst(run(SwapWithFirst(x, axis)), axis);
  };
}

Value LinearRecurrence(const Call& call) {
  const std::optional<Shape> shape = BroadcastShapes(call[0].shape(), call[1].shape());
  if (!shape) {
    Refuse("cannot broadcast shapes ", ToString(call[0].shape()), " and ",
           ToString(call[1].shape()));
  }
  const int axis = call.Axis(static_cast<int>(shape->size()), 0);
  const auto operand = [&](int k) { return SwapWithFirst(BroadcastTo(call[k], *shape), axis); };
  return SwapWithFirst(Scan(operand(0), operand(1)), axis);
}

}  // namespace

Value RunningSum(Value x, int axis, int64_t longest_masked) {
  x = SwapWithFirst(x, axis);
  const bool masked = x.shape()[0] <= longest_masked;
  return SwapWithFirst(masked ? SumLast(Prefixes(x, 0)) : Scan(FullLike(x, 1), x), axis);
}

FunctionGroup RunningTotals() {
  return {"Running totals",
          {
              {"cumsum, cumulative_sum", "x, *, axis?",
               "Running sums; with no axis, of all elements in row-major order.",
               Running([](Value x) { return RunningSum(x, 0); })},
              {"cumprod", "x, *, axis?", "Running products.", Running(RunningProduct)},
              {"logcumsumexp", "x, *, axis?", "log(cumsum(exp(x)))", Running(LogScan)},
              {"linear_recurrence", "a, b, *, axis?",
               "y[0] = b[0] and y[i] = a[i] * y[i - 1] + b[i], by default along the first axis.",
               LinearRecurrence},
          }};
}

}  // namespace gradport
