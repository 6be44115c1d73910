#include "core/inference/mode_history.h"

#include <Eigen/LU>
#include <cmath>
#include <utility>

namespace gradport::inference {

// A line search stays on the line through the last two points. The second point of a central
// difference is in the plane of the last three.
Vector ModeHistory::Guess(const Vector& x) const {
  constexpr double kFarthest = 4, kOffPlane = 1e-3;
  if (recent_.empty()) return Vector::Constant(size_, NAN);
  const Entry& last = *recent_.front();
  const Vector way = x - last.x;
  const auto fits = [&](const Vector& reached, double weight) {
    return weight <= kFarthest && (reached - way).norm() <= kOffPlane * way.norm();
  };
  if (recent_.size() >= 2) {
    const Vector first = recent_[1]->x - last.x, second = recent_.back()->x - last.x;
    const double a = first.dot(way) / first.squaredNorm();
    if (fits(a * first, std::abs(a))) return last.modes + a * (recent_[1]->modes - last.modes);
    Eigen::Matrix2d gram;
    gram << first.squaredNorm(), first.dot(second), first.dot(second), second.squaredNorm();
    const Eigen::Vector2d b = gram.inverse() * Eigen::Vector2d(first.dot(way), second.dot(way));
    if (fits(b[0] * first + b[1] * second, b.lpNorm<1>())) {
      return last.modes + b[0] * (recent_[1]->modes - last.modes) +
             b[1] * (recent_.back()->modes - last.modes);
    }
  }
  return (x - best_->x).norm() < way.norm() ? best_->modes : last.modes;
}

void ModeHistory::Add(const Point& point, Vector modes) {
  recent_.push_front(std::make_shared<const Entry>(Entry{point.x, std::move(modes), point.value}));
  if (recent_.size() > 3) recent_.pop_back();
  if (best_ == nullptr || point.value > best_->value) best_ = recent_.front();
}

}  // namespace gradport::inference
