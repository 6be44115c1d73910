// The device programs for the *rest* of an Elimination: the dense matrix that remains after its
// sparse columns. Matrices are passed as resident vectors.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/executable.h"

namespace gradport::cholesky {

struct DenseRest {
  // The matrix and the right-hand side each arrive in parts, which add up to them.
  static absl::StatusOr<DenseRest> Compile(Device& device, int64_t size, int64_t matrix_parts,
                                           int64_t side_parts, const PlanOptions& options);

  // Takes lower triangles [parts, size, size]. Returns the inverse of the Cholesky factor of their
  // sum, and the pivots. The gradient needs that inverse anyway, and with it a solve is two
  // products.
  std::unique_ptr<Executable> factor;
  // Takes that inverse and right-hand sides [size, parts], and returns the solution for their sum.
  std::unique_ptr<Executable> solve;
  // Takes that inverse, and returns the inverse of the matrix itself.
  std::unique_ptr<Executable> invert;
};

}  // namespace gradport::cholesky
