// Sparse matrices, from compressed rows to the lists of entries that a model reads.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "core/model/bound_data.h"

namespace gradport {

// As it was supplied. Row i has the entries from row_starts[i] up to row_starts[i + 1].
struct CsrMatrix {
  Shape shape;  // Valid.
  DeviceArrayPtr row_starts;
  DeviceArrayPtr columns;
  DeviceArrayPtr values;
};

// Checks every index, which no graph does again, and adds the matrix to `data`.
absl::Status AddSparse(const std::string& name, const CsrMatrix& matrix, BoundData& data);

}  // namespace gradport
