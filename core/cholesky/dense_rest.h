// The programs for the dense rest of an Elimination. Matrices come and go as resident vectors.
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

  // From lower triangles [parts, size, size] to the inverse of their Cholesky factor, and the
  // pivots. The gradient needs that inverse anyway, and with it a solve is two products.
  std::unique_ptr<Executable> factor;
  // From that inverse and right-hand sides [size, parts] to the solution.
  std::unique_ptr<Executable> solve;
  // From that inverse to the matrix's own.
  std::unique_ptr<Executable> invert;
};

}  // namespace gradport::cholesky
