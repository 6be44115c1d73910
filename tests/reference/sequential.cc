#include "tests/reference/sequential.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/graph/scalar_ops.h"

namespace gradport::reference {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

double Product(double a, double b, bool chain) { return chain && (a == 0 || b == 0) ? 0 : a * b; }

double LogAddExp(double a, double b) {
  if (a == b) return a + std::log(2.0);  // Infinities too.
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

int64_t RowWidth(Value node) { return node.elements() / node.shape()[0]; }

}  // namespace

Reals ComputeScan(Value node, const Reals& a, Reals b) {
  const ScanOp op = node->as<ScanOp>();
  const int64_t width = RowWidth(node);
  for (int64_t i = width; i < b.size(); ++i) {
    b[i] = op == ScanOp::kLogSum ? LogAddExp(b[i - width], b[i])
                                 : Product(a[i], b[i - width], op == ScanOp::kChain) + b[i];
  }
  return b;
}

Integers ComputeScan(Value node, const Integers& a, Integers b) {
  const int64_t width = RowWidth(node);
  for (int64_t i = width; i < b.size(); ++i) {
    b[i] = static_cast<int64_t>(WideInteger{a[i]} * b[i - width] + b[i]);
  }
  return b;
}

Reals ComputeCholesky(Value node, const Reals& a) {
  const int64_t n = node.shape().back();
  Reals factors = Reals::Zero(a.size());
  for (int64_t start = 0; start < a.size(); start += n * n) {
    const Eigen::Map<const Matrix> matrix(a.data() + start, n, n);
    Eigen::Map<Matrix> factor(factors.data() + start, n, n);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        const double rest = matrix(i, j) - factor.row(i).head(j).dot(factor.row(j).head(j));
        const double root = rest > 0 ? std::sqrt(rest) : std::numeric_limits<double>::quiet_NaN();
        factor(i, j) = j < i ? rest / factor(j, j) : root;
      }
    }
  }
  return factors;
}

Reals ComputeSolve(Value node, const Reals& lower, Reals b) {
  const auto [transposed, unit_diagonal, chain] = node->as<SolveInfo>();
  const int64_t n = node.shape()[node.rank() - 2];
  const int64_t m = node.shape().back();
  for (int64_t k = 0; k * n * m < b.size(); ++k) {
    Matrix matrix = Eigen::Map<const Matrix>(lower.data() + k * n * n, n, n);
    Eigen::Map<Matrix> x(b.data() + k * n * m, n, m);
    // An upper triangle, read from its last row and column, is a lower one.
    if (transposed) matrix = matrix.transpose().reverse().eval();
    if (transposed) x.colwise().reverseInPlace();
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t column = 0; column < m; ++column) {
        double& entry = x(i, column);
        for (int64_t j = 0; j < i; ++j) entry -= Product(matrix(i, j), x(j, column), chain);
        if (!unit_diagonal) entry = Product(entry, 1 / matrix(i, i), chain);
      }
    }
    if (transposed) x.colwise().reverseInPlace();
  }
  return b;
}

}  // namespace gradport::reference
