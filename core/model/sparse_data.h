// Sparse matrices, from compressed rows to the lists of entries that a model reads.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "core/model/bound_data.h"

namespace gradport {

// A sparse matrix as the client sent it. Row i has the entries from row_starts[i] up to
// row_starts[i + 1].
struct CsrMatrix {
  Shape shape;  // It has passed IsValid.
  DeviceArrayPtr row_starts;
  DeviceArrayPtr columns;
  DeviceArrayPtr values;
};

// Adds the matrix to `data`. It checks every index first, because kernels trust them.
absl::Status AddSparse(const std::string& name, const CsrMatrix& matrix, BoundData& data);

}  // namespace gradport
