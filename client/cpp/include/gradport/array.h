// Array holds all numbers that go to a server or come back from it.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <complex>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace gradport::client {

// A model sees int8, uint8 and int16 as int32, and replies have them as int32 too.
enum class DType : uint8_t {
  kBool,
  kInt32,
  kInt64,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kInt8,
  kUint8,
  kInt16,
};
enum class Order : uint8_t { kRowMajor, kColumnMajor };
using Shape = std::vector<int64_t>;

template <typename T>
concept Element = std::same_as<T, bool> || std::same_as<T, int8_t> || std::same_as<T, uint8_t> ||
    std::same_as<T, int16_t> || std::same_as<T, int32_t> || std::same_as<T, int64_t> ||
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::complex<float>> ||
    std::same_as<T, std::complex<double>>;

class Array;
struct Csr;

// The labels and column names of an array that comes from a table. A legend changes no number. The
// server uses it to warn of text that is used as a quantity, and to name the axes of parameters.
struct Legend {
  struct Column {
    std::string name;
    std::vector<std::string> labels;  // As Legend::labels, for this column.
  };
  std::vector<std::string> labels;  // If the elements are codes for text: the text of each code.
  std::vector<Column> columns;      // Of a matrix: one for each column, or none.
};

// For the library's own use. It may change in any release.
namespace internal {
template <typename Derived>
void TakeDense(const Eigen::DenseBase<Derived>&);
// `reference` keeps the handle alive.
Array ResidentArray(DType dtype, Shape shape, std::shared_ptr<const std::string> reference);
}  // namespace internal

// A matrix, an array, or any expression of them.
template <typename T>
concept EigenDense = requires(const T& object) {
  internal::TakeDense(object);
};

template <Element T>
inline constexpr DType kDTypeOf = std::same_as<T, bool>                  ? DType::kBool
                                  : std::same_as<T, int8_t>              ? DType::kInt8
                                  : std::same_as<T, uint8_t>             ? DType::kUint8
                                  : std::same_as<T, int16_t>             ? DType::kInt16
                                  : std::same_as<T, int32_t>             ? DType::kInt32
                                  : std::same_as<T, int64_t>             ? DType::kInt64
                                  : std::same_as<T, float>               ? DType::kFloat32
                                  : std::same_as<T, double>              ? DType::kFloat64
                                  : std::same_as<T, std::complex<float>> ? DType::kComplex64
                                                                         : DType::kComplex128;

// Calls `visit` with a zero of the C++ type of `dtype`.
template <typename Visitor>
auto VisitElementType(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(bool{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kUint8:
      return visit(uint8_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kFloat32:
      return visit(float{});
    case DType::kComplex64:
      return visit(std::complex<float>{});
    case DType::kComplex128:
      return visit(std::complex<double>{});
    default:
      return visit(double{});
  }
}

inline size_t ByteSize(DType dtype) {
  return VisitElementType(dtype, [](auto zero) { return sizeof(zero); });
}
// True for complex types too.
inline bool IsFloating(DType dtype) {
  return dtype >= DType::kFloat32 && dtype <= DType::kComplex128;
}

// An immutable array, in host memory or resident on a server's device. Copies share the elements,
// and a resident array is released with its last copy.
//
// Made from a *named* Eigen object or vector of scalars whose elements are contiguous, it borrows
// them, as a string_view would: they must outlive it, and a call sees their values of that moment.
// It owns the elements of anything else, temporaries included.
//
// An array that cannot be made keeps the reason in status(), and any call given it returns that.
class Array {
 public:
  // Stands for no array: a part of a request that is left out, or of a reply that was not asked
  // for.
  Array() = default;

  // NOLINTBEGIN(google-explicit-constructor,bugprone-forwarding-reference-overload)
  template <Element T>
  Array(T scalar) : Array(Copy(absl::Span<const T>(&scalar, 1), {})) {}

  // A type with one column gives a vector, and any other a matrix in its own storage order.
  template <typename T>
  requires EigenDense<std::remove_cvref_t<T>> Array(T&& matrix)
      : Array(FromEigen(matrix, std::is_lvalue_reference_v<T>)) {}

  // A list of scalars gives a vector.
  template <Element T>
  Array(const std::vector<T>& list) : Array(FromScalars(list, true)) {}
  template <Element T>
  Array(const std::vector<T>&& list) : Array(FromScalars(list, false)) {}

  // Each of these equal-sized vectors or matrices, flattened by columns, gives one column.
  template <EigenDense T>
  Array(const std::vector<T>& list) : Array(FromMatrices(list)) {}
  // NOLINTEND(google-explicit-constructor,bugprone-forwarding-reference-overload)

  // These three make arrays with any number of axes. Borrow does not copy the elements.
  template <Element T>
  static Array Borrow(absl::Span<const T> elements, Shape shape, Order order = Order::kRowMajor) {
    return {kDTypeOf<T>, std::move(shape), order, BytesOf(elements), nullptr};
  }
  template <Element T>
  static Array Copy(absl::Span<const T> elements, Shape shape, Order order = Order::kRowMajor) {
    return FromBytes(kDTypeOf<T>, std::move(shape), order, std::string(BytesOf(elements)));
  }
  static Array FromBytes(DType dtype, Shape shape, Order order, std::string bytes);
  // A sparse matrix, which can only be a model's data. gradport/sparse.h makes one from Eigen's.
  static Array FromCsr(Shape shape, Csr parts);

  // The same elements, with a legend in UTF-8 that goes to the server wherever they do.
  Array WithLegend(Legend legend) const;

  // The same array, as data whose rows gradport-server-mpi splits among its ranks. Any other server
  // ignores that. To shard an upload, call this before Client::Upload.
  Array Sharded() const;

  bool given() const { return given_; }
  const absl::Status& status() const { return status_; }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Order order() const { return order_; }
  int64_t size() const;
  std::string Describe() const;  // "float64[3, 4]"

  bool resident() const { return handle_ != nullptr; }
  const std::string& handle() const { return *handle_; }  // Only of a resident array.

  bool sharded() const { return sharded_; }

  const Csr* csr() const { return csr_.get(); }  // Null for a dense array.

  const Legend* legend() const { return legend_.get(); }  // Null unless from WithLegend.

  // The elements lie in order(). The span is empty for a resident or sparse array, and when T is
  // not the type of dtype().
  template <Element T>
  absl::Span<const T> elements() const {
    if (kDTypeOf<T> != dtype_) return {};
    return absl::Span<const T>(reinterpret_cast<const T*>(bytes_.data()),
                               bytes_.size() / sizeof(T));
  }
  absl::string_view bytes() const { return bytes_; }

  // Converts a host array to another element type. The conversion may round, but never drops a
  // fraction or an imaginary part, and never wraps.
  absl::StatusOr<Array> As(DType dtype) const;

 private:
  friend Array internal::ResidentArray(DType, Shape, std::shared_ptr<const std::string>);

  Array(DType dtype, Shape shape, Order order, absl::string_view bytes,
        std::shared_ptr<const void> owner);
  static Array UnequalItems(size_t position, const Shape& first, const Shape& other);

  template <Element T>
  static absl::string_view BytesOf(absl::Span<const T> elements) {
    return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
  }

  // `matrix` is contiguous.
  template <EigenDense T>
  static Array Over(const T& matrix, std::shared_ptr<const void> owner) {
    using Scalar = typename T::Scalar;
    Shape shape = {matrix.rows(), matrix.cols()};
    if (T::ColsAtCompileTime == 1) shape.pop_back();
    const bool by_rows = T::IsRowMajor || shape.size() == 1;
    return {kDTypeOf<Scalar>, std::move(shape), by_rows ? Order::kRowMajor : Order::kColumnMajor,
            BytesOf(absl::Span<const Scalar>(matrix.data(), matrix.size())), std::move(owner)};
  }

  template <EigenDense T>
  static Array FromEigen(const T& matrix, bool may_borrow) {
    if constexpr ((T::Flags & Eigen::DirectAccessBit) != 0) {
      const bool contiguous =
          matrix.innerStride() == 1 &&
          (matrix.outerSize() <= 1 || matrix.outerStride() == matrix.innerSize());
      if (may_borrow && contiguous) return Over(matrix, nullptr);
    }
    const auto copy = std::make_shared<const typename T::PlainObject>(matrix);
    return Over(*copy, copy);
  }

  template <Element T>
  static Array FromScalars(const std::vector<T>& list, bool may_borrow) {
    const Shape shape = {std::ssize(list)};
    if constexpr (std::same_as<T, bool>) {
      return FromBytes(DType::kBool, shape, Order::kRowMajor, {list.begin(), list.end()});
    } else {
      return may_borrow ? Borrow<T>(list, shape) : Copy<T>(list, shape);
    }
  }

  template <EigenDense T>
  static Array FromMatrices(const std::vector<T>& list) {
    using Columns = Eigen::Matrix<typename T::Scalar, Eigen::Dynamic, Eigen::Dynamic>;
    const auto columns = std::make_shared<Columns>(list.empty() ? 0 : list[0].size(), list.size());
    for (size_t i = 0; i < list.size(); ++i) {
      const T& item = list[i];
      if (item.rows() != list[0].rows() || item.cols() != list[0].cols()) {
        return UnequalItems(i, {list[0].rows(), list[0].cols()}, {item.rows(), item.cols()});
      }
      Eigen::Map<Columns>(columns->col(i).data(), item.rows(), item.cols()) = item.matrix();
    }
    return Over(*columns, columns);
  }

  bool given_ = false;
  bool sharded_ = false;
  absl::Status status_;
  DType dtype_ = DType::kFloat64;
  Shape shape_;
  Order order_ = Order::kRowMajor;
  absl::string_view bytes_;
  std::shared_ptr<const void> owner_;  // Keeps the bytes alive. Null if they are borrowed.
  std::shared_ptr<const std::string> handle_;
  std::shared_ptr<const Csr> csr_;
  std::shared_ptr<const Legend> legend_;
};

// Compressed sparse rows: row i has the entries from row_starts[i] up to row_starts[i + 1]. Each
// part is a vector, and may be resident.
struct Csr {
  Array row_starts;
  Array columns;
  Array values;
};

using NamedArrays = std::map<std::string, Array>;

}  // namespace gradport::client
