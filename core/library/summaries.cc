// Spread, length, and where the extremes are.

#include "core/library/summaries.h"

#include <algorithm>
#include <cmath>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/reductions.h"
#include "core/library/roots.h"

namespace gradport {
namespace {

template <ReduceOp op>
Value SkippingNan(Value x, const Axes& axes) {
  if (IsFloat(x.dtype())) x = Where(Apply("isnan", x), Identity(x.graph(), op, x.dtype()), x);
  return Reduce(op, x, axes);
}

template <ReduceOp op>
Value FirstPosition(Value x, const Axes& axes) {
  Graph& graph = x.graph();
  const Shape sizes = SizesAt(x.shape(), axes);
  const int64_t count = Elements(sizes);
  if (count == 0) Refuse("there is nothing to choose from in shape ", ToString(x.shape()));
  const Value positions = BroadcastInto(Reshape(Iota(graph, {count}, 0), sizes), x.shape(), axes);
  const Value extreme = Equal(x, KeepDims(Reduce(op, x, axes), axes)) | NotEqual(x, x);
  return Reduce(ReduceOp::kMin, Where(extreme, positions, Extent(graph, count)), axes);
}

// From the deviations: the one-pass formula cancels when the mean is large.
template <int default_ddof>
Value Variance(const Call& call) {
  const Value x = AsFloat(call[0]);
  const Axes axes = call.AxisSet(x.rank());
  const int64_t count = Elements(SizesAt(x.shape(), axes));
  const int64_t ddof = call.Integer("ddof", default_ddof);
  if (ddof < 0) Refuse("ddof cannot be negative, but is ", ddof);
  const Value deviation = x - KeepDims(Mean(x, axes), axes);
  const Value variance =
      Sum(deviation * deviation, axes) / Extent(x.graph(), std::max<int64_t>(count - ddof, 0));
  return call.Flag("keepdims") ? KeepDims(variance, axes) : variance;
}

}  // namespace

// Sums the squares at three scales and keeps the one that fits. Scaling by the largest element
// would take a second pass over the data.
Value Norm(Value x, const Axes& axes) {
  x = AsFloat(x);
  const double tiny = std::ldexp(1.0, x.dtype() == DType::kFloat32 ? -90 : -600);
  const auto squares = [&](Value scaled) { return Sum(scaled * scaled, axes); };
  const Value plain = squares(x);
  const Value overflows = Equal(plain, kInfinity);
  const Value underflows = Less(plain, tiny);
  const Value enlarged = Where(LessEqual(Abs(x), std::sqrt(tiny)), x * (1 / tiny), 0);
  const Value root =
      Sqrt(Where(overflows, squares(x * tiny), Where(underflows, squares(enlarged), plain)));
  return WithSquare(Where(overflows, root * (1 / tiny), Where(underflows, root * tiny, root)),
                    plain);
}

FunctionGroup Summaries() {
  return {
      "Summaries",
      {
          Reducing("nanmax", "The largest, skipping NaN.", SkippingNan<ReduceOp::kMax>),
          Reducing("nanmin", "The smallest, skipping NaN.", SkippingNan<ReduceOp::kMin>),
          Reducing("argmax", "The position of the first largest, or of the first NaN.",
                   FirstPosition<ReduceOp::kMax>),
          Reducing("argmin", "The position of the first smallest, or of the first NaN.",
                   FirstPosition<ReduceOp::kMin>),
          Reducing("norm, norm2", "sqrt(sum(x * x)) without overflow, and with slope 0 at 0.",
                   Norm),
          {"var", "x, *, axis?, ddof?, keepdims?",
           "The variance of n elements, divided by n - ddof. By default ddof is 0.", Variance<0>},
          {"std", "x, *, axis?, ddof?, keepdims?", "The square root of var.",
           [](const Call& call) { return Sqrt(Variance<0>(call)); }},
          {"variance", "x, *, axis?, keepdims?", "var with ddof=1, as in Stan.", Variance<1>},
          {"sd", "x, *, axis?, keepdims?", "std with ddof=1, as in Stan.",
           [](const Call& call) { return Sqrt(Variance<1>(call)); }},
      }};
}

}  // namespace gradport
