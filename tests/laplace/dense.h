// Plain dense linear algebra, as the tests' oracle.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "core/cholesky/solver.h"

namespace gradport {

using Numbers = std::vector<double>;
using Dense = std::vector<Numbers>;

inline Dense DenseOf(const cholesky::Pattern& pattern, const Numbers& values) {
  Dense matrix(pattern.size(), Numbers(pattern.size()));
  for (size_t k = 0; k < values.size(); ++k) {
    matrix[pattern.rows[k]][pattern.columns[k]] += values[k] / 2;
    matrix[pattern.columns[k]][pattern.rows[k]] += values[k] / 2;
  }
  return matrix;
}

// Inverts a positive definite matrix in place, and returns its log determinant.
inline double Invert(Dense& matrix) {
  const size_t size = matrix.size();
  double log_determinant = 0;
  for (size_t k = 0; k < size; ++k) {
    double* own = matrix[k].data();
    const double pivot = std::exchange(own[k], 1);
    log_determinant += std::log(pivot);
    for (size_t j = 0; j < size; ++j) own[j] /= pivot;
    for (size_t i = 0; i < size; ++i) {
      double* row = matrix[i].data();
      const double ratio = i == k ? 0 : std::exchange(row[k], 0);
      for (size_t j = 0; ratio != 0 && j < size; ++j) row[j] -= ratio * own[j];
    }
  }
  return log_determinant;
}

inline Numbers Times(const Dense& matrix, const Numbers& vector) {
  Numbers product(matrix.size());
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t j = 0; j < vector.size(); ++j) product[i] += matrix[i][j] * vector[j];
  }
  return product;
}

}  // namespace gradport
