#include "core/inference/curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gradport::inference {
namespace {

// One sweep of Ruiz's equilibration, which halves the digits by which each row's size is off.
void Rebalance(const Vector& row_sizes, Vector& scales) {
  for (int64_t j = 0; j < scales.size(); ++j) {
    if (std::isnormal(row_sizes[j])) scales[j] /= std::sqrt(row_sizes[j]);
  }
}

Vector Equilibrate(const Matrix& hessian) {
  Vector scales = Vector::Ones(hessian.rows());
  Rebalance(hessian.diagonal().cwiseAbs(), scales);  // All that a convex function needs.
  for (int sweep = 0; sweep < 12; ++sweep) {
    const Matrix scaled = scales.asDiagonal() * hessian * scales.asDiagonal();
    Rebalance(scaled.cwiseAbs().colwise().maxCoeff(), scales);
  }
  return scales;
}

// How far from `inside` along `direction` the sphere is.
double DistanceToSphere(const Vector& inside, const Vector& direction, double radius) {
  const double along = inside.dot(direction) / direction.squaredNorm();
  const double room = (radius * radius - inside.squaredNorm()) / direction.squaredNorm();
  return std::sqrt(along * along + std::max(room, 0.0)) - along;
}

}  // namespace

Vector EstimateScales(Search& search, const Vector& x) {
  constexpr int kSweeps = 8;
  constexpr int kProbes = 4;
  if (x.size() <= kSweeps * kProbes) {
    const Matrix& hessian = search.Hessian(x);
    return hessian.allFinite() ? Equilibrate(hessian) : Vector::Ones(x.size());
  }
  Vector scales = Vector::Ones(x.size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    Vector squares = Vector::Zero(x.size());
    for (int probe = 0; probe < kProbes; ++probe) {
      const Vector product = search.HessianTimes(x, scales.cwiseProduct(search.Draw()));
      squares += scales.cwiseProduct(product).cwiseAbs2();
    }
    Rebalance((squares / kProbes).cwiseSqrt(), scales);
  }
  return scales;
}

Curvature::Curvature(Search& search, Vector x, const Vector& largest_scales)
    : search_(search),
      x_(std::move(x)),
      resolution_(32 * std::pow(search.epsilon(), search.has_exact_hessian() ? 1 : 0.75)) {
  const auto limited = [&](const Vector& scales) -> Vector {
    return largest_scales.size() == 0 ? scales : scales.cwiseMin(largest_scales);
  };
  if (!search.dense()) {
    scales_ = limited(EstimateScales(search, x_));
    finite_ = search.HessianTimes(x_, scales_).allFinite();
    return;
  }
  const Matrix& hessian = search.Hessian(x_);
  scales_ = hessian.allFinite() ? limited(Equilibrate(hessian)) : Vector::Ones(x_.size());
  std::optional<Spectrum> spectrum = MeasureSpectrum(search, x_, hessian, scales_);
  finite_ = spectrum.has_value();
  if (!finite_) return;
  spectrum_ = *std::move(spectrum);
  resolution_ *= std::max(spectrum_.values.cwiseAbs().maxCoeff(), search.epsilon());
}

Vector Curvature::Curvatures() const {
  return (spectrum_.values.array() == 0).select(resolution_, spectrum_.values);
}

Step Curvature::Solve(const Vector& gradient, double radius) const {
  const Vector scaled = scales_.cwiseProduct(gradient);
  Step step =
      search_.dense() ? SolveByEigenvectors(scaled, radius) : SolveByProducts(scaled, radius);
  step.length = step.change.norm();
  step.change.array() *= scales_.array();
  return step;
}

// The step is -(H + shift)^-1 g, for the least shift that keeps it within the radius.
Step Curvature::SolveByEigenvectors(const Vector& gradient, double radius) const {
  const Vector slopes = spectrum_.vectors.transpose() * gradient;
  const Vector curvatures = Curvatures();
  int64_t lowest = 0;
  const Vector raised = curvatures.array() - std::min(curvatures.minCoeff(&lowest), 0.0);
  const auto at = [&](double shift) -> Vector {
    return -slopes.array() / (raised.array() + shift);
  };

  Vector z = at(0);
  const bool interior = curvatures[lowest] > 0 && z.norm() <= radius;
  if (!interior) {
    double enough = std::max(slopes.norm() / radius, 1e-200);
    double too_little = 1e-30 * enough;
    for (int halving = 0; halving < 40; ++halving) {
      const double middle = std::sqrt(enough) * std::sqrt(too_little);
      (at(middle).norm() > radius ? too_little : enough) = middle;
    }
    z = at(enough);
    // At a saddle the gradient does not show the way down.
    if (curvatures[lowest] < 0) {
      const Vector down = Vector::Unit(z.size(), lowest) * (slopes[lowest] > 0 ? -1 : 1);
      z += DistanceToSphere(z, down, radius) * down;
    }
  }
  return {.change = spectrum_.vectors * z,
          .gain = -z.dot(slopes + curvatures.cwiseProduct(z) / 2),
          .interior = interior};
}

// Damping keeps a step from following rounding along a direction that has no curvature. But it
// also holds back one along a weak direction that is real, which far less damping would not.
Step Curvature::SolveByProducts(const Vector& gradient, double radius) const {
  const auto held_back = [](const Step& step, double damping) {
    return damping * step.change.squaredNorm() > 0.02 * step.gain;
  };
  Step damped = SolveByConjugateGradients(gradient, radius, resolution_);
  if (!damped.interior || !held_back(damped, resolution_)) return damped;
  const double least = LeastCurvature(search_);
  const Step free = SolveByConjugateGradients(gradient, gradient.norm() / least, least);
  if (!free.interior) return SolveByConjugateGradients(gradient, radius, least);
  damped.flat = held_back(free, least);
  if (damped.flat) return damped;
  const double part = std::min(1.0, radius / free.change.norm());
  return {
      .change = part * free.change, .gain = part * (2 - part) * free.gain, .interior = part == 1};
}

// Steihaug's method: conjugate gradients, until they leave the region or meet negative curvature.
Step Curvature::SolveByConjugateGradients(const Vector& gradient, double radius,
                                          double damping) const {
  constexpr int kMaxProducts = 500;
  Step step = {.change = Vector::Zero(gradient.size()), .interior = true};
  Vector residual = -gradient;
  Vector direction = residual;
  const double tolerance = 2e-3 * std::sqrt(damping) * gradient.squaredNorm();
  for (int k = 0; k < kMaxProducts && step.interior && residual.squaredNorm() > tolerance; ++k) {
    const Vector product =
        scales_.cwiseProduct(search_.HessianTimes(x_, scales_.cwiseProduct(direction))) +
        damping * direction;
    const double curvature = direction.dot(product);
    const double before = residual.squaredNorm();
    const double to_edge = DistanceToSphere(step.change, direction, radius);
    step.interior = curvature > 0 && before / curvature <= to_edge;
    const double distance = step.interior ? before / curvature : to_edge;
    step.change += distance * direction;
    step.gain += distance * (before - distance * curvature / 2);
    residual -= distance * product;
    direction = residual + residual.squaredNorm() / before * direction;
  }
  return step;
}

}  // namespace gradport::inference
