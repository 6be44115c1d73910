#include "core/autodiff/sequential_rules.h"

#include <limits>

#include "core/autodiff/partials.h"
#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/math_ops.h"

namespace gradport {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Scans. Each has the tangent dy[i] = decay[i] * dy[i - 1] + sum of gain[i] * d operand[i].

// out[i] = x[i - 1] along axis 0, and out[0] = 0.
Value Previous(Value x) {
  Window window;
  for (int axis = 0; axis < x.rank(); ++axis) window.push_back({axis, axis == 0 ? 1 : 0});
  return Embed(Slice(x, 0, 0, x.shape()[0] - 1), x.shape(), window);
}

// The share in y[i] = logaddexp(y[i - 1], b[i]) of the first term for sign 1, or the second for -1.
Value LogShare(Value y, double sign) {
  const Value earlier = Where(Equal(Iota(y.graph(), y.shape(), 0), 0), -kInfinity, Previous(y));
  return Where(Equal(y, -kInfinity), 0, Sigmoid(sign * (earlier - y->operands[0])));
}

Value Decay(Value scan) {
  return scan->as<ScanOp>() == ScanOp::kLogSum ? LogShare(scan, 1) : scan->operands[0];
}

Value Gain(Value scan, int by) {
  if (scan->as<ScanOp>() == ScanOp::kLogSum) return LogShare(scan, -1);
  return by == 0 ? Previous(scan) : FullLike(scan, 1);
}

Value ScanTangent(Value scan, absl::Span<const Value> tangents) {
  Value input;
  for (int by = 0; by < tangents.size(); ++by) {
    if (tangents[by]) input = AddDerivatives(input, Chain(tangents[by], Gain(scan, by)));
  }
  return ChainScan(Decay(scan), input);
}

// The same recurrence backwards, where step i takes the decay of step i + 1.
Value ScanAdjoint(Value scan, int by, Value adjoint) {
  Value decay = Decay(scan);
  if (VariesAlong(decay, 0)) decay = Previous(Reversed(decay, 0));
  return Chain(Reversed(ChainScan(decay, Reversed(adjoint, 0)), 0), Gain(scan, by));
}

// Matrices.

Value ChainProduct(Value a, Value b) {
  const int inner = a.rank() - 1;
  Shape space = a.shape();
  space.push_back(b.shape().back());
  const Value left = BroadcastInto(a, space, AllAxes(a.rank()));
  const Value right = BroadcastInto(b, space, OtherAxes(a.rank() + 1, {inner - 1}));
  return Sum(Chain(left, right), {inner});
}

Value ColumnAndRow(absl::string_view comparison, Value matrices) {
  const auto coordinate = [&](int axis) { return Iota(matrices.graph(), matrices.shape(), axis); };
  return Apply(comparison, coordinate(matrices.rank() - 1), coordinate(matrices.rank() - 2));
}

// The lower triangle with its diagonal halved. It uses `matrices` once, so that a product's kernel
// can take it on, and skip the other triangle.
Value LowerHalf(Value matrices) {
  const Value shares =
      Where(ColumnAndRow("equal", matrices), FullLike(matrices, 0.5), FullLike(matrices, 1));
  return LowerTriangle(shares * matrices);
}

// dL = L LowerHalf(L^-1 dA L^-T), where dA is symmetric.
Value CholeskyTangent(Value factor, Value tangent) {
  const auto solve = [&](Value b) { return TriangularSolve(factor, b, {.chain = true}); };
  const Value symmetric =
      Where(ColumnAndRow("less_equal", tangent), tangent, TransposeMatrices(tangent));
  return LowerTriangle(ChainProduct(factor, LowerHalf(solve(TransposeMatrices(solve(symmetric))))));
}

// With P = LowerHalf(L^T adjoint) and S = L^-T P L^-1, it is LowerHalf(S + S^T). Making P
// symmetric first would give the same, but this way the product and the first solve each take
// triangles to a triangle.
Value CholeskyAdjoint(Value factor, Value adjoint) {
  const auto solve = [&](Value b) {
    return TriangularSolve(factor, b, {.transposed = true, .chain = true});
  };
  const Value p = LowerHalf(ChainProduct(TransposeMatrices(factor), LowerTriangle(adjoint)));
  const Value s = solve(TransposeMatrices(UpperTriangle(solve(TransposeMatrices(p)))));
  return LowerHalf(s + TransposeMatrices(s));
}

// The part of a matrix that a solve reads.
Value PartRead(Value solution, Value matrices) {
  return LowerTriangle(matrices, solution->as<SolveInfo>().unit_diagonal ? -1 : 0);
}

// dX = L^-1 (dB - dL X)
Value SolveTangent(Value solution, Value of_lower, Value of_b) {
  SolveInfo info = solution->as<SolveInfo>();
  info.chain = true;
  if (of_lower) {
    const Value read = PartRead(solution, of_lower);
    of_b = AddDerivatives(
        of_b, -ChainProduct(info.transposed ? TransposeMatrices(read) : read, solution));
  }
  return TriangularSolve(solution->operands[0], of_b, info);
}

Value SolveAdjoint(Value solution, int by, Value adjoint) {
  const SolveInfo& info = solution->as<SolveInfo>();
  const Value of_b = TriangularSolve(
      solution->operands[0], adjoint,
      {.transposed = !info.transposed, .unit_diagonal = info.unit_diagonal, .chain = true});
  if (by == 1) return of_b;
  return PartRead(solution, info.transposed ? -ChainProduct(solution, TransposeMatrices(of_b))
                                            : -ChainProduct(of_b, TransposeMatrices(solution)));
}

}  // namespace

Value SequentialTangent(Value node, absl::Span<const Value> tangents) {
  if (node->kind == Kind::kScan) return ScanTangent(node, tangents);
  if (node->kind == Kind::kCholesky) return CholeskyTangent(node, tangents[0]);
  return SolveTangent(node, tangents[0], tangents[1]);
}

Value SequentialAdjoint(Value node, int by, Value adjoint) {
  if (node->kind == Kind::kScan) return ScanAdjoint(node, by, adjoint);
  if (node->kind == Kind::kCholesky) return CholeskyAdjoint(node, adjoint);
  return SolveAdjoint(node, by, adjoint);
}

}  // namespace gradport
