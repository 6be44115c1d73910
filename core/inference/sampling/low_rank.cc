// The inverse mass matrix S that brings the target closest to a standard normal, in Fisher's
// divergence, solves S cov(gradients) S = cov(draws) (arXiv 2603.18845). It is found here within
// the span of the draws and the gradients, so the cost grows only linearly with the parameters.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/inference/sampling/metric.h"

namespace gradport::sampling {
namespace {

using Spectrum = Eigen::SelfAdjointEigenSolver<Matrix>;

// Added to each variance. Directions that the draws say nothing of then keep their scale.
constexpr double kRidge = 1e-5;
// A direction costs time in every step, so its variance must be off by this factor.
constexpr double kWorthStretching = 2;

Matrix Product(const Matrix& a, const Matrix& b) { return a * b; }

Matrix Covariance(const Matrix& basis, const Matrix& centred) {
  const Matrix within = Product(basis.transpose(), centred);
  Matrix covariance = Product(within, within.transpose()) / static_cast<double>(centred.cols());
  covariance.diagonal().array() += kRidge;
  return covariance;
}

// Rounding may put an eigenvalue below the `least` that it can be.
Matrix Power(const Spectrum& spectrum, double exponent, double least) {
  const Vector powers = spectrum.eigenvalues().array().max(least).pow(exponent);
  return Product(spectrum.eigenvectors() * powers.asDiagonal(),
                 spectrum.eigenvectors().transpose());
}

Matrix Sandwich(const Matrix& outer, const Matrix& inner) {
  return Product(Product(outer, inner), outer);
}

// Over the directions that the columns span, up to a factor that depends only on the shape.
double MedianVariance(const Matrix& centred) {
  const Matrix wide = centred.rows() < centred.cols() ? centred : Matrix(centred.transpose());
  const Spectrum spectrum(Product(wide, wide.transpose()), Eigen::EigenvaluesOnly);
  return spectrum.eigenvalues()[wide.rows() / 2];
}

}  // namespace

Metric LowRankMetric(Vector scale, Matrix draws, Matrix gradients) {
  draws.array().colwise() /= scale.array();
  gradients.array().colwise() *= scale.array();
  for (Matrix* matrix : {&draws, &gradients}) matrix->colwise() -= Vector(matrix->rowwise().mean());
  // One long direction inflates every element's scale. Without this, all the other directions would
  // need stretching, and there are too few draws to find them all.
  const double common = std::pow(MedianVariance(draws) / MedianVariance(gradients), 0.25);
  if (draws.cols() <= draws.rows() && std::isnormal(common)) {
    scale *= common;
    draws /= common;
    gradients *= common;
  }
  Matrix both(scale.size(), 2 * draws.cols());
  both << draws, gradients;
  Matrix basis = Matrix::Identity(both.rows(), std::min(both.rows(), both.cols()));
  if (basis.cols() < basis.rows()) basis.applyOnTheLeft(both.householderQr().householderQ());

  const Spectrum of_gradients(Covariance(basis, gradients));
  const Spectrum middle(Sandwich(Power(of_gradients, 0.5, kRidge), Covariance(basis, draws)));
  const Spectrum solution(
      Sandwich(Power(of_gradients, -0.5, kRidge), Power(middle, 0.5, kRidge * kRidge)));
  const Vector& variances = solution.eigenvalues();
  if (solution.info() != Eigen::Success || !variances.allFinite()) return {.scale = scale};

  std::vector<int64_t> chosen;
  for (int64_t k = 0; k < variances.size(); ++k) {
    const double variance = variances[k];
    if (variance > 0 && std::max(variance, 1 / variance) > kWorthStretching) chosen.push_back(k);
  }
  Matrix directions(basis.cols(), chosen.size());
  Vector stretch(chosen.size());
  for (int64_t k = 0; k < stretch.size(); ++k) {
    directions.col(k) = solution.eigenvectors().col(chosen[k]);
    stretch[k] = std::sqrt(variances[chosen[k]]) - 1;
  }
  return {scale, Product(basis, directions), stretch};
}

}  // namespace gradport::sampling
