#include "core/inference/differences.h"

#include <algorithm>
#include <cmath>

namespace gradport::inference {
namespace {

constexpr double kStandardErrors = 1e-3;

// The longest multiple of `direction` that suits a curvature along it. Where that vanishes, the
// variables' own sizes set the limit.
double StrideFor(double curvature, const Vector& x, const Vector& direction) {
  const double relative = (direction.array().abs() / (1 + x.array().abs())).maxCoeff();
  return std::min(kStandardErrors / std::sqrt(std::abs(curvature)), 0.01 / relative);
}

}  // namespace

Vector ProductByDifferences(absl::FunctionRef<Point(const Vector&)> at, const Vector& x,
                            const Vector& direction, const Vector& curvatures) {
  constexpr int kTries = 4;
  constexpr double kSlack = 30;
  if (direction.isZero(0)) return direction;
  const bool known = curvatures.size() > 0 && curvatures.allFinite();
  const double guess =
      known ? curvatures.cwiseAbs().dot(direction.cwiseAbs2()) : 1e4 * direction.squaredNorm();
  double wanted = StrideFor(guess, x, direction);
  Vector product = Vector::Constant(x.size(), NAN);
  for (int k = 0; k < kTries; ++k) {
    // With a power of two, a multiple of `direction` takes other points, and so shows the error.
    const double stride = std::exp2(std::round(std::log2(wanted)));
    const Point ahead = at(x + stride * direction);
    const Point behind = at(x - stride * direction);
    if (ahead.failed() || behind.failed()) {
      if (product.allFinite()) break;
      wanted = stride / 1000;
      continue;
    }
    product = (ahead.gradient - behind.gradient) / (2 * stride);
    wanted = StrideFor(direction.dot(product), x, direction);
    if (wanted < kSlack * stride && stride < kSlack * wanted) break;
  }
  return product;
}

bool StillHolds(const Matrix& hessian, const Vector& x, const Vector& change, double tolerance,
                absl::FunctionRef<Vector(const Vector&)> times) {
  const Vector curvatures = hessian.diagonal().cwiseAbs();
  const double squared_errors = curvatures.dot(change.cwiseAbs2());
  if (StrideFor(squared_errors, x, change) > 10) return true;
  if (!(squared_errors < 1)) return false;
  const Vector expected = hessian * change;
  const auto scaled = [&](const Vector& v) {
    return v.cwiseQuotient(curvatures.cwiseSqrt()).norm();
  };
  return scaled(times(change) - expected) < tolerance * scaled(expected);
}

}  // namespace gradport::inference
