// Copies an Array into the caller's own containers. This is the reverse of Array's constructors.
//
// A container is a scalar, an Eigen matrix or array, a std::vector of scalars (for an array with
// one column), or a std::vector of Eigen objects (one for each column, filled by columns).
// Element types convert as in Array::As. After an error the container is unchanged.
#pragma once

#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gradport/array.h"

namespace gradport::client {
namespace internal {

template <typename T>
struct ElementOf {
  using Type = T;
};
template <EigenDense T>
struct ElementOf<T> {
  using Type = typename T::Scalar;
};
template <typename T>
struct ElementOf<std::vector<T>> : ElementOf<T> {};

// An array of rank 2 or less, as a matrix. A vector is a column.
template <Element T>
struct Grid {
  absl::Span<const T> elements;
  Eigen::Index rows;
  Eigen::Index cols;
  bool vector;
  bool by_rows;

  explicit Grid(const Array& array)
      : elements(array.elements<T>()),
        rows(array.shape().empty() ? 1 : array.shape()[0]),
        cols(array.shape().size() < 2 ? 1 : array.shape()[1]),
        vector(array.shape().size() == 1),
        by_rows(array.order() == Order::kRowMajor) {}

  T operator()(Eigen::Index row, Eigen::Index col) const {
    return elements[by_rows ? row * cols + col : col * rows + row];
  }
};

// For each kind of container: Resize gives a new one the grid's sizes as far as its type allows.
// Fill calls `put(place, value)` for every element, or, if the sizes differ, for none, and then
// describes the container.

template <Element T>
void Resize(const Grid<T>& /*grid*/, T& /*scalar*/) {}

template <Element T, typename Put>
std::string Fill(const Grid<T>& grid, T& scalar, Put put) {
  if (grid.elements.size() != 1) return "a scalar";
  put(scalar, grid(0, 0));
  return {};
}

template <Element T, EigenDense Matrix>
void Resize(const Grid<T>& grid, Matrix& matrix) {
  const bool as_row = grid.vector && Matrix::RowsAtCompileTime == 1;
  matrix.resize(Matrix::RowsAtCompileTime == Eigen::Dynamic ? grid.rows : matrix.rows(),
                Matrix::ColsAtCompileTime != Eigen::Dynamic ? matrix.cols()
                : as_row                                    ? grid.rows
                                                            : grid.cols);
}

template <Element T, EigenDense Matrix, typename Put>
std::string Fill(Grid<T> grid, Matrix& matrix, Put put) {
  if (grid.vector && matrix.rows() == 1) std::swap(grid.rows, grid.cols);
  if (matrix.rows() != grid.rows || matrix.cols() != grid.cols) {
    return absl::StrCat("a ", matrix.rows(), " x ", matrix.cols(), " matrix");
  }
  for (Eigen::Index col = 0; col < grid.cols; ++col) {
    for (Eigen::Index row = 0; row < grid.rows; ++row) put(matrix(row, col), grid(row, col));
  }
  return {};
}

template <Element T>
void Resize(const Grid<T>& grid, std::vector<T>& list) {
  list.resize(grid.rows);
}

template <Element T, typename Put>
std::string Fill(const Grid<T>& grid, std::vector<T>& list, Put put) {
  if (grid.cols != 1) return "a list of scalars, which takes one column";
  if (grid.rows != std::ssize(list)) return absl::StrCat("a list of ", list.size(), " scalars");
  for (Eigen::Index row = 0; row < grid.rows; ++row) put(list[row], grid(row, 0));
  return {};
}

template <Element T, EigenDense Matrix>
void Resize(const Grid<T>& grid, std::vector<Matrix>& list) {
  Grid<T> column = grid;
  column.cols = 1;
  column.vector = true;
  list.resize(grid.cols);
  for (Matrix& item : list) Resize(column, item);
}

template <Element T, EigenDense Matrix, typename Put>
std::string Fill(const Grid<T>& grid, std::vector<Matrix>& list, Put put) {
  if (grid.cols != std::ssize(list)) {
    return absl::StrCat("a list of ", list.size(), " items, which takes a column for each");
  }
  for (const Matrix& item : list) {
    if (item.size() != grid.rows) return absl::StrCat("items of ", item.size(), " elements");
  }
  for (Eigen::Index col = 0; col < grid.cols; ++col) {
    Matrix& item = list[col];
    for (Eigen::Index i = 0; i < grid.rows; ++i) {
      put(item(i % item.rows(), i / item.rows()), grid(i, col));
    }
  }
  return {};
}

template <bool kResize, typename Container, typename Put>
absl::Status Transfer(const Array& array, Container& container, Put put) {
  using T = typename ElementOf<Container>::Type;
  const absl::StatusOr<Array> source = array.As(kDTypeOf<T>);
  if (!source.ok()) return source.status();
  std::string misfit = "a container of two axes or fewer";
  if (source->shape().size() <= 2) {
    const Grid<T> grid(*source);
    if constexpr (kResize) Resize(grid, container);
    misfit = Fill(grid, container, put);
  }
  if (misfit.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(array.Describe(), " does not fit ", misfit));
}

inline constexpr auto kAssign = [](auto&& place, auto value) { place = value; };
inline constexpr auto kAdd = [](auto&& place, auto value) { place += value; };

}  // namespace internal

// Returns a new container: To<double>(reply.value), To<std::vector<Eigen::VectorXd>>(columns).
template <typename Container>
absl::StatusOr<Container> To(const Array& array) {
  Container container{};
  absl::Status status = internal::Transfer<true>(array, container, internal::kAssign);
  if (!status.ok()) return status;
  return container;
}

// Overwrites a container, or an Eigen block or Map, that has the right sizes already.
template <typename Container>
absl::Status CopyTo(const Array& array, Container&& container) {
  return internal::Transfer<false>(array, container, internal::kAssign);
}

// Adds to it instead, as a host autodiff system accumulates adjoints.
template <typename Container>
absl::Status AddTo(const Array& array, Container&& container) {
  return internal::Transfer<false>(array, container, internal::kAdd);
}

// Returns a new container with the type and sizes of `like`, such as a gradient shaped like its
// variable.
template <typename Container>
absl::StatusOr<Container> ToLike(const Array& array, Container like) {
  absl::Status status = CopyTo(array, like);
  if (!status.ok()) return status;
  return like;
}

}  // namespace gradport::client
