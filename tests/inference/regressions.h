// Regressions whose derivatives are computed row by row, as a model's are.
#pragma once

#include <random>

#include "core/inference/minimize.h"
#include "tests/inference/host_objective.h"

namespace gradport::inference {

inline Vector Drawn(int64_t size) { return Vector::Constant(size, NAN); }

struct Table {
  Matrix x;  // The first column is ones.
  Vector y;
};

// With responses of 0 and 1.
inline Table MakeTable(int rows, int columns, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Table table = {Matrix(rows, columns), Vector(rows)};
  for (double& cell : table.x.reshaped()) cell = normal(random);
  table.x.col(0).setOnes();
  for (int i = 0; i < rows; ++i) table.y[i] = table.x(i, 1) + 2 * normal(random) > 0;
  return table;
}

struct Family {
  Dual (*loss)(double y, Dual eta, Dual log_scale);
  bool has_scale = false;  // Its logarithm follows the coefficients.
};

// The textbook's loss, whose terms cancel for a 1 that is predicted well.
inline constexpr Family kLogistic = {
    [](double y, Dual eta, Dual) { return Softplus(eta) - y * eta; }};
inline constexpr Family kPoisson = {[](double y, Dual eta, Dual) { return Exp(eta) - y * eta; }};
inline constexpr Family kNormal = {
    [](double y, Dual eta, Dual s) { return s + 0.5 * Square((y - eta) * Exp(-s)); }, true};

inline HostObjective Regression(const Family& family, const Table& table) {
  // The value and gradient, and the Hessian times `direction`.
  const auto sweep = [=](const Vector& b, const Vector& direction) {
    const int64_t columns = table.x.cols();
    const Vector eta = table.x * b.head(columns);
    const Vector along = table.x * direction.head(columns);
    const Dual scale = family.has_scale ? Dual(b[columns], 0, direction[columns]) : Dual();
    Vector slopes(eta.size());
    Vector bends(eta.size());
    Dual by_scale;
    for (int i = 0; i < eta.size(); ++i) {
      const Dual row = family.loss(table.y[i], {eta[i], 1, along[i]}, scale);
      slopes[i] = row.a;
      bends[i] = row.ab;
      by_scale = by_scale + family.loss(table.y[i], {eta[i], 0, along[i]}, scale + Dual(0, 1));
    }
    Point point = {.value = by_scale.value, .gradient = Vector::Constant(b.size(), by_scale.a)};
    Vector product = Vector::Constant(b.size(), by_scale.ab);
    point.gradient.head(columns) = table.x.transpose() * slopes;
    product.head(columns) = table.x.transpose() * bends;
    return std::pair(point, product);
  };
  return {[=](const Vector& b) { return sweep(b, Vector::Zero(b.size())).first; },
          [=](const Vector& b, const Vector& direction) { return sweep(b, direction).second; }};
}

inline Vector ErrorsOf(const Solution& solution) {
  return solution.uncertainty.root.rowwise().norm();
}

}  // namespace gradport::inference
