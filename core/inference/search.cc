#include "core/inference/search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/laplace/differences.h"

namespace gradport::inference {
namespace {

Point Failed(const Vector& x, std::string why) {
  return {x, INFINITY, Vector::Zero(x.size()), std::move(why)};
}

constexpr laplace::StrideRule kStrideRule = {.standard_errors = 1e-3, .largest_share = 0.01};

// Whether `hessian`, which was measured at `x - change`, holds at `x` to a relative `tolerance`.
// It may call `times`, for one product of the Hessian at `x`.
bool StillHolds(const Matrix& hessian, const Vector& x, const Vector& change, double tolerance,
                absl::FunctionRef<Vector(const Vector&)> times) {
  const Vector curvatures = hessian.diagonal().cwiseAbs();
  const double squared_errors = curvatures.dot(change.cwiseAbs2());
  if (kStrideRule.StrideFor(squared_errors, x, change) > 10) return true;
  if (!(squared_errors < 1)) return false;
  const Vector expected = hessian * change;
  const auto scaled = [&](const Vector& v) {
    return v.cwiseQuotient(curvatures.cwiseSqrt()).norm();
  };
  return scaled(times(change) - expected) < tolerance * scaled(expected);
}

}  // namespace

Point Search::At(const Vector& x) {
  if (!pinned_.any()) return AtUnpinned(x);
  const Vector seen = pinned_.select(pins_, x);
  Point point = AtUnpinned(seen);
  point.x = x;
  point.value += (x - seen).squaredNorm() / 2;
  point.gradient = pinned_.select(x - seen, point.gradient);
  return point;
}

Point Search::AtUnpinned(const Vector& x) {
  if (!status_.ok() || !x.allFinite()) return Failed(x, "a parameter is not finite");
  ++evaluations_;
  absl::StatusOr<Point> evaluated = objective_.Evaluate(x);
  status_ = evaluated.status();
  if (!evaluated.ok()) return Failed(x, "the evaluation failed");
  Point& point = *evaluated;
  if (point.failed()) return Failed(x, std::move(point.failure));
  if (std::isnan(point.value)) return Failed(x, "the value is nan");
  if (std::isinf(point.value)) return Failed(x, "the value is infinite");
  if (!point.gradient.allFinite()) return Failed(x, "the gradient is not finite");
  last_value_ = point.value;
  return std::move(point);
}

Vector Search::HessianTimes(const Vector& x, const Vector& direction) {
  const Vector free = pinned_.select(0, direction);
  if (pinned_.any() && free.isZero(0)) return direction;
  return pinned_.select(direction, has_exact_hessian()
                                       ? ExactProduct(pinned_.select(pins_, x), free)
                                       : DifferencedProduct(x, free));
}

const Matrix& Search::Hessian(const Vector& x) {
  if (hessian_at_.size() > 0) {
    const auto times = [&](const Vector& direction) { return HessianTimes(x, direction); };
    if (x == held_at_) return hessian_;
    // A large value is a sum over many rows, whose Hessian is costly to measure again.
    const double tolerance = std::min(1e-3, 1e-8 * std::abs(last_value_));
    if (!has_exact_hessian() && StillHolds(hessian_, x, x - hessian_at_, tolerance, times)) {
      held_at_ = x;
      return hessian_;
    }
  }
  Matrix columns(size(), size());
  for (int64_t j = 0; j < size(); ++j) columns.col(j) = HessianTimes(x, Vector::Unit(size(), j));
  hessian_ = (columns + columns.transpose()) / 2;
  held_at_ = hessian_at_ = x;
  return hessian_;
}

void Search::PinOnly(const Mask& variables, const Vector& x) {
  pinned_ = variables;
  pins_ = x;
  hessian_at_.resize(0);
}

void Search::Pin(int64_t variable, const Vector& x) {
  pinned_[variable] = true;
  PinOnly(pinned_, x);
}

Vector Search::ExactProduct(const Vector& x, const Vector& direction) {
  if (status_.ok()) {
    ++evaluations_;
    absl::StatusOr<Vector> product = objective_.HessianTimes(x, direction);
    if (product.ok()) return *std::move(product);
    status_ = product.status();
  }
  return Vector::Constant(size(), NAN);
}

Vector Search::DifferencedProduct(const Vector& x, const Vector& direction) {
  const auto gradient_along = [&](double stride) -> std::optional<std::vector<double>> {
    const Point near = At(x + stride * direction);
    if (near.failed()) return std::nullopt;
    return std::vector<double>(near.gradient.begin(), near.gradient.end());
  };
  // The last Hessian usually gives the right stride at the first try.
  const Vector known = hessian_.diagonal().cwiseAbs();
  const double curvature = known.size() > 0 && known.allFinite() ? known.dot(direction.cwiseAbs2())
                                                                 : 1e4 * direction.squaredNorm();
  const auto product =
      laplace::ProductByDifferences(gradient_along, x, direction, curvature, kStrideRule);
  if (!product) return Vector::Constant(size(), NAN);
  return Vector::Map(product->data(), size());
}

double Search::Noise(const Point& point) {
  double noise = std::max(epsilon() * std::abs(point.value), 1e-290);
  for (int sample = 0; sample < 3; ++sample) {
    const Point near = At(point.x + 64 * epsilon() * point.x.cwiseProduct(Draw()));
    if (near.failed()) continue;
    const double expected = point.value + point.gradient.dot(near.x - point.x);
    noise = std::max(noise, std::abs(near.value - expected));
  }
  return noise;
}

// The standard's distributions differ between libraries; its engines do not.
Vector Search::Draw() {
  Vector draw(size());
  for (double& element : draw) {
    const uint64_t bits = random_();
    element = (bits % 2 == 0 ? 1 : -1) * (0.5 + std::ldexp(static_cast<double>(bits >> 12), -53));
  }
  return draw;
}

void Search::Report(absl::string_view method, const Point& point) {
  status_.Update(inference::Report(listener_, {method, iterations_, evaluations_, point.value}));
}

void Search::CountIteration(absl::string_view method, const Point& point) {
  ++iterations_;
  Report(method, point);
}

}  // namespace gradport::inference
