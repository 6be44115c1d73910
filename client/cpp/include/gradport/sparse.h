// Eigen's sparse matrices as a model's data.
#pragma once

#include <Eigen/SparseCore>
#include <cstdint>

#include "gradport/array.h"

namespace gradport::client {

// A copy of the entries of any sparse matrix or expression, in either order.
template <typename Derived>
Array Sparse(const Eigen::SparseMatrixBase<Derived>& matrix) {
  using Index = typename Derived::StorageIndex;
  Eigen::SparseMatrix<typename Derived::Scalar, Eigen::RowMajor, Index> csr = matrix.derived();
  csr.makeCompressed();
  const auto copy = []<Element T>(const T* elements, int64_t count) {
    return Array::Copy(absl::Span<const T>(elements, count), {count});
  };
  return Array::FromCsr({csr.rows(), csr.cols()}, {copy(csr.outerIndexPtr(), csr.rows() + 1),
                                                   copy(csr.innerIndexPtr(), csr.nonZeros()),
                                                   copy(csr.valuePtr(), csr.nonZeros())});
}

}  // namespace gradport::client
