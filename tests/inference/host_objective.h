// Objectives with exact derivatives that need no device.
#pragma once

#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/inference/objective.h"

namespace gradport::inference {

// A number with its derivatives along two directions, and the mixed second one.
struct Dual {
  Dual(double value = 0, double a = 0, double b = 0, double ab = 0)  // NOLINT(*-explicit-*)
      : value(value), a(a), b(b), ab(ab) {}
  double value, a, b, ab;
};

inline Dual Chain(Dual x, double value, double slope, double bend) {
  return {value, slope * x.a, slope * x.b, slope * x.ab + bend * x.a * x.b};
}
inline Dual operator+(Dual x, Dual y) {
  return {x.value + y.value, x.a + y.a, x.b + y.b, x.ab + y.ab};
}
inline Dual operator*(Dual x, Dual y) {
  return {x.value * y.value, x.a * y.value + x.value * y.a, x.b * y.value + x.value * y.b,
          x.ab * y.value + x.a * y.b + x.b * y.a + x.value * y.ab};
}
inline Dual operator-(Dual x) { return -1 * x; }
inline Dual operator-(Dual x, Dual y) { return x + -y; }
inline Dual operator/(Dual x, Dual y) {
  const double r = 1 / y.value;
  return x * Chain(y, r, -r * r, 2 * r * r * r);
}
inline Dual Square(Dual x) { return x * x; }
inline Dual Abs(Dual x) { return x.value < 0 ? -x : x; }
inline Dual Exp(Dual x) {
  const double e = std::exp(x.value);
  return Chain(x, e, e, e);
}
inline Dual Log(Dual x) { return Chain(x, std::log(x.value), 1 / x.value, -1 / x.value / x.value); }
inline Dual Pow(Dual x, Dual y) { return Exp(y * Log(x)); }
inline Dual Cos(Dual x) {
  return Chain(x, std::cos(x.value), -std::sin(x.value), -std::cos(x.value));
}
inline Dual Sin(Dual x) {
  return Chain(x, std::sin(x.value), std::cos(x.value), -std::sin(x.value));
}
inline Dual Atan(Dual x) {
  const double r = 1 / (1 + x.value * x.value);
  return Chain(x, std::atan(x.value), r, -2 * x.value * r * r);
}
inline Dual Softplus(Dual x) {
  const double e = std::exp(-std::abs(x.value));
  return Chain(x, std::fmax(x.value, 0) + std::log1p(e), (x.value > 0 ? 1 : e) / (1 + e),
               e / (1 + e) / (1 + e));
}

using Duals = std::vector<Dual>;
using Function = std::function<Dual(const Duals&)>;

// `function` at `x`, differentiated along each axis in turn, and along `direction`.
inline Duals Sweep(const Function& function, const Vector& x, const Vector& direction) {
  Duals results;
  Duals arguments(x.size());
  for (int axis = 0; axis < x.size(); ++axis) {
    for (int j = 0; j < x.size(); ++j) arguments[j] = {x[j], j == axis ? 1.0 : 0.0, direction[j]};
    results.push_back(function(arguments));
  }
  return results;
}

struct HostObjective final : Objective {
  using AtPoint = std::function<absl::StatusOr<Point>(const Vector& x)>;
  using Product = std::function<Vector(const Vector& x, const Vector& direction)>;

  HostObjective(AtPoint evaluate, Product hessian_times)
      : evaluate(std::move(evaluate)), hessian_times(std::move(hessian_times)) {}

  absl::StatusOr<Point> Evaluate(const Vector& x) const final {
    GP_ASSIGN_OR_RETURN(Point point, evaluate(x));
    point.x = x;
    return point;
  }
  absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const final {
    return hessian_times(x, direction);
  }

  AtPoint evaluate;
  Product hessian_times;
};

// A point where the function is NaN fails as a model's does, with a zero gradient.
inline HostObjective ObjectiveOf(const Function& function) {
  const auto evaluate = [=](const Vector& x) {
    const Duals sweep = Sweep(function, x, Vector::Zero(x.size()));
    Point point = {.value = sweep[0].value, .gradient = Vector::Zero(x.size())};
    if (std::isnan(point.value)) point.failure = "outside the domain";
    for (int j = 0; j < x.size() && !point.failed(); ++j) point.gradient[j] = sweep[j].a;
    return point;
  };
  const auto hessian_times = [=](const Vector& x, const Vector& direction) {
    const Duals sweep = Sweep(function, x, direction);
    Vector product(x.size());
    for (int j = 0; j < x.size(); ++j) product[j] = sweep[j].ab;
    return product;
  };
  return {evaluate, hessian_times};
}

}  // namespace gradport::inference
