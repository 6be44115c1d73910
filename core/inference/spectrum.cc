#include "core/inference/spectrum.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gradport::inference {
namespace {

// Of the symmetric part, with the values ascending in size.
std::optional<Spectrum> Decompose(const Matrix& matrix) {
  if (!matrix.allFinite()) return std::nullopt;
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(Matrix((matrix + matrix.transpose()) / 2));
  if (solver.info() != Eigen::Success) return std::nullopt;
  std::vector<int64_t> order(matrix.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t k) { return std::abs(solver.eigenvalues()[k]); });
  Spectrum spectrum = {Vector(matrix.rows()), Matrix(matrix.rows(), matrix.rows())};
  for (int64_t k = 0; k < matrix.rows(); ++k) {
    spectrum.values[k] = solver.eigenvalues()[order[k]];
    spectrum.vectors.col(k) = solver.eigenvectors().col(order[k]);
  }
  return spectrum;
}

int64_t CountWithin(const Vector& values, double bound) {
  return (values.array().abs() <= bound).count();
}

Matrix HessianTimesEach(Search& search, const Vector& x, const Matrix& directions) {
  Matrix products(directions.rows(), directions.cols());
  for (int64_t k = 0; k < directions.cols(); ++k) {
    products.col(k) = search.HessianTimes(x, directions.col(k));
  }
  return products;
}

// Measures the first `weak` directions, whose values are zero, and fills in the strongest of them.
// Returns how many are left.
int64_t Remeasure(Search& search, const Vector& x, const Vector& scales, double least, int64_t weak,
                  Spectrum& spectrum) {
  const auto times = [&](const Vector& at, double length) -> Matrix {
    const Matrix directions = (length * scales).asDiagonal() * spectrum.vectors.leftCols(weak);
    return (scales / length).asDiagonal() * HessianTimesEach(search, at, directions);
  };
  const Matrix products = times(x, 1);
  // The same with other rounding, which a real curvature survives.
  const Matrix again = times(x + 2 * search.epsilon() * x.cwiseProduct(search.Draw()), 0.7);

  // Even a trace of the strong directions would outweigh the weak ones.
  const int64_t strong = x.size() - weak;
  const Matrix known = spectrum.vectors.rightCols(strong);
  const Matrix traces =
      spectrum.values.tail(strong).cwiseInverse().asDiagonal() * (known.transpose() * products);
  const Matrix pure = spectrum.vectors.leftCols(weak) - known * traces;

  const std::optional<Spectrum> block = Decompose(pure.transpose() * products);
  const double error = (pure.transpose() * (products - again)).norm();
  if (!block || !std::isfinite(error)) return weak;
  // Much weaker ones get another turn, apart from the rounding of the strongest.
  const double strongest = std::abs(block->values[weak - 1]);
  const int64_t left = CountWithin(block->values, std::max({least, 64 * error, 1e-3 * strongest}));
  spectrum.vectors.leftCols(weak) = pure * block->vectors;
  spectrum.values.segment(left, weak - left) = block->values.tail(weak - left);
  return left;
}

}  // namespace

std::optional<Spectrum> MeasureSpectrum(Search& search, const Vector& x, const Matrix& hessian,
                                        const Vector& scales) {
  std::optional<Spectrum> spectrum = Decompose(scales.asDiagonal() * hessian * scales.asDiagonal());
  if (!spectrum) return std::nullopt;
  const double largest = std::abs(spectrum->values[x.size() - 1]);
  const double least = LeastCurvature(search) * largest;
  // Differences of gradients have about half the digits of exact products.
  const double doubtful = std::pow(search.epsilon(), search.has_exact_hessian() ? 0.5 : 0.25);
  int64_t weak = CountWithin(spectrum->values, doubtful * largest);
  spectrum->values.head(weak).setZero();
  while (weak > 0) {
    const int64_t left = Remeasure(search, x, scales, least, weak, *spectrum);
    if (left == weak) break;
    weak = left;
  }
  return spectrum;
}

}  // namespace gradport::inference
