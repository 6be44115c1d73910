// Reductions along axes, and the products made of them.

#include "core/library/reductions.h"

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/special.h"

namespace gradport {
namespace {

template <ReduceOp op>
Value Reduced(Value x, const Axes& axes) {
  return Reduce(op, x, axes);
}

template <ReduceOp op>
Value Truth(Value x, const Axes& axes) {
  return Reduce(op, Cast(x, DType::kBool), axes);
}

Definition Normalizing(Value (*normalize)(Value, const Axes&)) {
  return [normalize](const Call& call) { return normalize(call[0], call.AxisSet(call[0].rank())); };
}

Value StanLogSumExp(const Call& call) {
  if (!call.Has("y")) return FindFunction("logsumexp")->define(call);
  if (call.Has("axis") || call.Has("keepdims")) Refuse("two arrays take no axis or keepdims");
  const DType dtype = FloatType({call[0], call[1]});
  return LogAddExp(Cast(call[0], dtype), Cast(call[1], dtype));
}

Value Dot(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  if (b.rank() > 2) Refuse("b must have at most 2 axes; @ multiplies batches of matrices");
  return MatMul(a, b);
}

}  // namespace

Function Reducing(std::string names, std::string doc, Value (*reduce)(Value, const Axes&)) {
  return {std::move(names), "x, *, axis?, keepdims?", std::move(doc), [reduce](const Call& call) {
            const Axes axes = call.AxisSet(call[0].rank());
            const Value reduced = reduce(call[0], axes);
            return call.Flag("keepdims") ? KeepDims(reduced, axes) : reduced;
          }};
}

Value Mean(Value x, const Axes& axes) {
  return Sum(AsFloat(x), axes) / Extent(x.graph(), Elements(SizesAt(x.shape(), axes)));
}

FunctionGroup Reductions() {
  return {"Reductions",
          {
              Reducing("sum", "The sum; 0 for no elements.", Reduced<ReduceOp::kSum>),
              Reducing("prod", "The product; 1 for no elements.", Reduced<ReduceOp::kProd>),
              Reducing("mean", "The arithmetic mean.", Mean),
              Reducing("max, amax", "The largest; NaN if any is.", Reduced<ReduceOp::kMax>),
              Reducing("min, amin", "The smallest; NaN if any is.", Reduced<ReduceOp::kMin>),
              Reducing("any", "True when some element is not 0.", Truth<ReduceOp::kMax>),
              Reducing("all", "True when no element is 0.", Truth<ReduceOp::kMin>),
              Reducing("logsumexp", "log(sum(exp(x)))", LogSumExp),
              {"log_sum_exp", "x, y?, *, axis?, keepdims?", "logsumexp(x), or logaddexp(x, y).",
               StanLogSumExp},
              {"softmax", "x, *, axis?",
               "exp(x) / sum(exp(x)), by default over all axes as in SciPy.", Normalizing(Softmax)},
              {"log_softmax", "x, *, axis?", "x - logsumexp(x)", Normalizing(LogSoftmax)},
              {"dot, dot_product", "a, b", "a @ b, or a * b for a scalar.", Dot},
              {"outer", "a, b", "The matrix of every a[i] * b[j].",
               [](Value a, Value b) {
                 return Reshape(a, {a.elements(), 1}) * Reshape(b, {b.elements()});
               }},
          }};
}

}  // namespace gradport
