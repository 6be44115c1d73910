// Distributions of vectors and matrices, which lie along the last axes.

#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/library/arrays.h"
#include "core/library/constraints.h"
#include "core/library/distribution.h"
#include "core/library/matrices.h"
#include "core/library/special.h"

namespace gradport {
namespace {

using enum Domain;

void RequireOneLength(Value y, Value parameter) {
  if (y.shape().back() == parameter.shape().back()) return;
  Refuse("the last axes of shapes ", ToString(y.shape()), " and ", ToString(parameter.shape()),
         " must have one size");
}

Value Dirichlet(Value y, Value alpha) {
  RequireOneLength(y, alpha);
  y = RequireConstraint({"simplex"}, y, "y of dirichlet");
  return SumLast(Xlogy(alpha - 1.0, y)) - (SumLast(Lgamma(alpha)) - Lgamma(SumLast(alpha)));
}

Value Multinomial(Value y, Value theta) {
  RequireOneLength(y, theta);
  theta = RequireConstraint({"simplex"}, theta, "theta of multinomial");
  return SumLast(Xlogy(y, theta)) - (SumLast(Lgamma(y + 1.0)) - Lgamma(SumLast(y) + 1.0));
}

Value MultiNormalCholesky(Value y, Value mu, Value factor) {
  RequireSquare("multi_normal", factor);
  RequireOneLength(y, factor);
  RequireOneLength(mu, factor);
  const Value residual = y - mu;
  const Value diagonal = Diagonal(factor);
  const Value log_determinant =
      SumLast(Log(Require(diagonal, Less(0, diagonal), diagonal,
                          "the diagonal of a Cholesky factor must be positive")));
  const int64_t size = factor.shape().back();
  Value z;
  if (factor.rank() == 2 && residual.rank() > 1) {
    // Many rows share one inverse, so that their work is a product, which fuses.
    const Value identity = OnDiagonal(y.graph(), factor.shape());
    z = MatMul(residual, TransposeMatrices(TriangularSolve(factor, Cast(identity, y.dtype()))));
  } else {
    z = SumLast(TriangularSolve(factor, AddLastAxis(residual)));
  }
  return -0.5 * SumLast(Square(z)) - log_determinant -
         Cast(Extent(y.graph(), size), y.dtype()) * kLogSqrtTwoPi;
}

Value MultiNormal(Value y, Value mu, Value covariance) {
  return MultiNormalCholesky(y, mu, FactorOfSymmetric(covariance, "Sigma of multi_normal"));
}

Value LkjCorrCholesky(Value factor, Value eta) {
  const Constraint correlation{"cholesky_corr"};
  UnconstrainedShape(correlation, factor.shape());
  factor = RequireConstraint(correlation, factor, "L of lkj_corr_cholesky");
  const int64_t size = factor.shape().back();
  const Value row = Cast(Iota(factor.graph(), {size - 1}, 0), eta.dtype()) + 1.0;
  const Value later_rows = Extent(factor.graph(), size - 1) - row;
  const Value diagonal = Slice(Diagonal(factor), factor.rank() - 2, 1, size - 1);
  const Value shape = AddLastAxis(eta) + 0.5 * (row - 1.0);
  return SumLast((later_rows + 2.0 * (AddLastAxis(eta) - 1.0)) * Log(diagonal)) -
         SumLast(row * LogBeta(shape, FullLike(shape, 0.5)));
}

}  // namespace

FunctionGroup MultivariateDistributions() {
  return GroupOf(
      "Multivariate distributions",
      {
          {"multi_normal",
           "Mean mu and covariance Sigma.",
           {{"y", kReal, 1}, {"mu", kReal, 1}, {"Sigma", kReal, 2}},
           MultiNormal},
          {"multi_normal_cholesky",
           "Covariance L @ L.T. Reads only the lower triangle of L.",
           {{"y", kReal, 1}, {"mu", kReal, 1}, {"L", kReal, 2}},
           MultiNormalCholesky},
          {"dirichlet",
           "The distribution of a simplex, with concentrations alpha.",
           {{"y", kReal, 1}, {"alpha", kPositive, 1}},
           Dirichlet},
          {"multinomial",
           "Counts of categories whose probabilities are theta.",
           {{"y", kCount, 1}, {"theta", kReal, 1}},
           Multinomial},
          {"lkj_corr_cholesky",
           "The LKJ distribution of a correlation matrix, stated for its Cholesky factor L.",
           {{"L", kReal, 2}, {"eta", kPositive}},
           LkjCorrCholesky},
      });
}

}  // namespace gradport
