#include "core/library/matrix_exponential.h"

#include <cmath>
#include <vector>

#include "core/autodiff/autodiff.h"
#include "core/graph/linear_algebra.h"
#include "core/library/arrays.h"
#include "core/library/stepper.h"

namespace gradport {
namespace {

using Values = std::vector<Value>;

// Halves the matrix until its norm is at most 1/2, sums Taylor's series, and squares that back.
Value Exponential(Value a) {
  constexpr int kTerms = 14, kMostHalvings = 64;
  Graph& graph = a.graph();
  const Value norm = StopGradient(Reduce(ReduceOp::kMax, SumLast(Abs(a)), {0}));
  const Value halvings = Apply("maximum", Apply("ceil", Apply("log2", norm)) + 1.0, 0.0);
  const Value scaled =
      a * Where(LessEqual(halvings, kMostHalvings), Apply("exp2", -halvings), std::nan(""));
  const Value one = Cast(OnDiagonal(graph, a.shape()), a.dtype());
  const auto add_term = [&](const Values& x) -> Values {
    return {one + MatMul(scaled, x[0]) * (1.0 / Cast(x[1], a.dtype())), x[1] - 1};
  };
  const Value root = Repeat(RangeOf(graph, kTerms), {one, Integer(graph, kTerms)}, add_term)[0];
  return Repeat(RangeOf(Cast(halvings, DType::kInt64), kMostHalvings), {root},
                [](const Values& x) -> Values { return {MatMul(x[0], x[0])}; })[0];
}

}  // namespace

Value MatrixExponential(Value matrices) {
  RequireSquare("expm", matrices);
  matrices = AsFloat(matrices);
  if (matrices.elements() == 0) return matrices;
  if (matrices.rank() == 2) return Exponential(matrices);
  const int64_t size = matrices.shape().back(), count = matrices.elements() / (size * size);
  const Value one = StandIn(matrices.graph(), {matrices.dtype(), {size, size}});
  const Value listed = Reshape(matrices, {count, size, size});
  return Reshape(Batch({Exponential(one)}, {one}, {listed}, count)[0], matrices.shape());
}

}  // namespace gradport
