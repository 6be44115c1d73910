#include "core/inference/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/inference/differences.h"

namespace gradport::inference {
namespace {

Point Failed(const Vector& x, std::string why) {
  return {x, INFINITY, Vector::Zero(x.size()), std::move(why)};
}

// Nothing is known of the scales yet, and a coefficient near 1 on a column in the millions is
// hopeless. So the draw shrinks towards zero for as long as that helps much.
Point Shrink(Search& search, const Vector& given, const Vector& draw) {
  const auto at = [&](double factor) {
    return search.At(given.array().isNaN().select(factor * draw, given));
  };
  Point best = at(1);
  for (int digits = 1; digits <= 30; ++digits) {
    Point next = at(std::pow(0.1, digits));
    if (!best.failed() && next.value > best.value - 0.1 * std::abs(best.value)) break;
    if (!next.failed()) best = std::move(next);
  }
  return best;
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
  absl::StatusOr<std::vector<Point>> points = objective_.Evaluate({&x, 1});
  status_ = points.status();
  if (!points.ok()) return Failed(x, "the evaluation failed");
  Point& point = points->front();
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
  const auto at = [&](const Vector& near) { return At(near); };
  return pinned_.select(direction, has_exact_hessian()
                                       ? ExactProduct(pinned_.select(pins_, x), free)
                                       : ProductByDifferences(at, x, free, hessian_.diagonal()));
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

std::vector<Point> ChooseStarts(Search& search, const Vector& given) {
  if (!given.hasNaN()) return {search.At(given)};
  const Vector draw = search.Draw();
  const Point mixed = Shrink(search, given, draw);
  // This suits scales and rates that were declared without a bound.
  const Point positive = Shrink(search, given, draw.cwiseAbs());
  if (!mixed.failed() && !positive.failed() && mixed.x != positive.x) return {mixed, positive};
  if (!mixed.failed()) return {mixed};
  for (int attempt = 0; attempt < 8 && positive.failed(); ++attempt) {
    const Point other = Shrink(search, given, std::pow(10, attempt / 2) * search.Draw());
    if (!other.failed()) return {other};
  }
  return {positive};
}

}  // namespace gradport::inference
