// Triangles, diagonals, factors and solves. Matrices lie on the last two axes.

#include "core/library/matrices.h"

#include <algorithm>
#include <cstdlib>

#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/matrix_exponential.h"

namespace gradport {
namespace {

int64_t DiagonalOffset(const Call& call) {
  return std::clamp(call.Integer("k", 0), -kMaxElements, kMaxElements);
}

Value Eye(const Call& call) {
  const int64_t rows = call.Integer("n");
  const Shape shape = {rows, call.Integer("m", rows)};
  RequireValid(shape);
  return AsFloat(OnDiagonal(call.graph(), shape, DiagonalOffset(call)));
}

Value Diag(const Call& call) {
  const Value x = call[0];
  const int64_t offset = DiagonalOffset(call);
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const Window diagonal = {{.axis = 0, .start = row}, {.axis = 0, .start = column}};
  if (x.rank() == 1) return Embed(x, Shape(2, x.elements() + std::abs(offset)), diagonal);
  if (x.rank() != 2) Refuse("x must be a vector or one matrix, not shape ", ToString(x.shape()));
  const int64_t length = std::min(x.shape()[0] - row, x.shape()[1] - column);
  return View(x, {std::max<int64_t>(length, 0)}, diagonal);
}

Value MainDiagonal(Value a) {
  RequireRank(a, 2, "A");
  return Diagonal(a);
}

Value MatrixPower(const Call& call) {
  Value square = call[0];
  RequireSquare("matrix_power", square);
  int64_t exponent = call.Integer("n");
  if (exponent < 0)
    Refuse("n cannot be negative, but is ", exponent, "; solve divides by a matrix");
  if (exponent == 0) return Cast(OnDiagonal(call.graph(), square.shape(), 0), square.dtype());
  Value power;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = power ? MatMul(power, square) : square;
    if (exponent > 1) square = MatMul(square, square);
  }
  return power;
}

Value FactorOfLower(Value a, absl::string_view what) {
  const Value factor = Cholesky(a);
  const Value beside = LowerTriangle(factor, -1);
  const Value pivots = Diagonal(a) - SumLast(beside * beside);
  return RequireOfRows(factor, Less(0, Diagonal(factor)), pivots,
                       absl::StrCat(what, " must be positive definite, with every pivot above 0"));
}

// Runs `solve`, which takes matrices, on a right-hand side that may be a vector.
Value ForVectorOrMatrix(Value a, Value b, absl::FunctionRef<Value(Value)> solve) {
  RequireSquare("a solve", a);
  RequireRank(b, 1, "b");
  if (b.shape()[std::max(b.rank() - 2, 0)] != a.shape().back()) {
    Refuse("cannot solve shape ", ToString(a.shape()), " against ", ToString(b.shape()));
  }
  if (b.rank() > 1) return solve(b);
  const Value columns = solve(AddLastAxis(b));
  return KeepAxes(columns, AllAxes(columns.rank() - 1));
}

Value SolveTriangular(const Call& call) {
  const Value a = call[0];
  const bool lower = call.Flag("lower");
  const SolveInfo info = {.transposed = call.Flag("trans") == lower,
                          .unit_diagonal = call.Flag("unit_diagonal")};
  return ForVectorOrMatrix(a, call[1], [&](Value b) {
    const Value x = TriangularSolve(lower ? a : TransposeMatrices(a), b, info);
    if (info.unit_diagonal) return x;
    const Value smallest = Reduce(ReduceOp::kMin, Abs(Diagonal(a)), {a.rank() - 2});
    const Value shown = a.rank() == 2 ? smallest : AddLastAxis(AddLastAxis(smallest));
    return Require(x, NotEqual(shown, 0), shown,
                   "the smallest magnitude on the diagonal of a triangular solve must not be 0");
  });
}

Value Solve(Value a, Value b) {
  return ForVectorOrMatrix(a, b, [&](Value columns) {
    const Value factor = FactorOfSymmetric(Cast(a, FloatType({a, b})), "the matrix of solve");
    return TriangularSolve(factor, TriangularSolve(factor, columns), {.transposed = true});
  });
}

Value LogDeterminant(Value a) {
  return 2 * SumLast(Log(Diagonal(FactorOfSymmetric(a, "the matrix of logdet"))));
}

}  // namespace

Value Symmetrized(Value a, absl::string_view what) {
  RequireSquare(what, a);
  a = AsFloat(a);
  const Value root = Sqrt(Abs(Diagonal(a)));
  const double rounding = a.dtype() == DType::kFloat32 ? 1e-4 : 1e-8;
  const Value allowed = rounding * AddLastAxis(root) * ExpandDims(root, a.rank() - 2);
  const Value mirrored = TransposeMatrices(a);
  return Require(0.5 * a + 0.5 * mirrored, ~Less(allowed, Abs(a - mirrored)), a,
                 absl::StrCat(what, " must be symmetric"));
}

Value FactorOfSymmetric(Value a, absl::string_view what) {
  return FactorOfLower(Symmetrized(a, what), what);
}

FunctionGroup MatrixFunctions() {
  return {
      "Matrices",
      {
          {"tril", "A, k?",
           "A with zeros above diagonal k, by default the main one. Those zeros times NaN are 0.",
           [](const Call& call) { return LowerTriangle(call[0], DiagonalOffset(call)); }},
          {"triu", "A, k?", "A with zeros below diagonal k, by default the main one.",
           [](const Call& call) { return UpperTriangle(call[0], DiagonalOffset(call)); }},
          {"diag, diag_matrix", "x, k?",
           "Diagonal k of a matrix, or the matrix that has a vector there.", Diag},
          {"diagonal", "A", "The main diagonal of the last two axes, as in `numpy.linalg`.",
           MainDiagonal},
          {"trace", "A", "The sum of the main diagonal.",
           [](Value a) { return SumLast(MainDiagonal(a)); }},
          {"eye, identity, identity_matrix", "n, m?, k?",
           "An n by m matrix with ones on diagonal k.", Eye},
          {"matrix_power", "A, n", "A @ A @ ..., n times.", MatrixPower},
          {"expm, matrix_exp", "A", "The exponential of a small matrix.", MatrixExponential},
          {"cholesky, cholesky_decompose", "A",
           "The lower triangular L with L @ L.T = A. Reads only the lower triangle.",
           [](Value a) { return FactorOfLower(a, "the matrix of cholesky"); }},
          {"solve_triangular", "A, b, *, lower?, trans?, unit_diagonal?",
           "The x with A @ x = b, or A.T @ x = b. Reads the upper triangle, unless lower=True.",
           SolveTriangular},
          {"solve, mdivide_left_spd", "A, b",
           "The x with A @ x = b, for a symmetric positive definite A.", Solve},
          {"logdet, log_determinant, log_determinant_spd", "A",
           "The log determinant of a symmetric positive definite A.", LogDeterminant},
      }};
}

}  // namespace gradport
