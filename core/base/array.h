// Element types, shapes, and arrays in host memory.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace gradport {

// The element types, in order of promotion. A bool is one byte, 0 or 1.
enum class DType : uint8_t { kBool, kInt32, kInt64, kFloat32, kFloat64, kComplex64, kComplex128 };

absl::string_view Name(DType dtype);
int64_t ByteSize(DType dtype);
inline bool IsInteger(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }
inline bool IsFloat(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }
inline bool IsComplex(DType dtype) { return dtype >= DType::kComplex64; }

using Shape = absl::InlinedVector<int64_t, 4>;
using Axes = absl::InlinedVector<int, 4>;

inline constexpr int kMaxRank = 16;
inline constexpr int64_t kMaxElements = int64_t{1} << 56;

// True when the rank is at most kMaxRank, no size is negative, and the sizes other than 0
// multiply to at most kMaxElements. Sizes in bytes of a valid shape cannot overflow.
bool IsValid(const Shape& shape);
int64_t Elements(const Shape& shape);
std::string ToString(const Shape& shape);  // "[3, 4]"
Shape Joined(Shape first, const Shape& second);
// The index along each axis of the element at a row-major position.
Shape Coordinates(int64_t position, Shape shape);

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t multiple) { return CeilDiv(a, multiple) * multiple; }

struct ArrayType {
  DType dtype = DType::kFloat64;
  Shape shape;

  int64_t bytes() const { return Elements(shape) * ByteSize(dtype); }
  bool operator==(const ArrayType&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const ArrayType& type) {
    return H::combine(std::move(h), type.dtype, type.shape);
  }
};

std::string ToString(const ArrayType& type);  // "float64[3, 4]"

// A view of a row-major array that someone else owns. The bytes need not be aligned.
struct HostView {
  ArrayType type;
  absl::string_view bytes;
};

// A row-major array. Its bytes are a string so that they move into a message without a copy.
struct HostArray {
  ArrayType type;
  std::string bytes;

  static HostArray Zeros(ArrayType type);
  // Converts `values`, which must have one entry an element. Not for complex types.
  static HostArray FromDoubles(ArrayType type, absl::Span<const double> values);
  static HostArray FromIntegers(Shape shape, absl::Span<const int64_t> values);

  HostView view() const { return {type, bytes}; }

  // T must be the C++ type of `type.dtype`.
  template <typename T>
  absl::Span<const T> elements() const {
    return absl::MakeConstSpan(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
  }
  template <typename T>
  absl::Span<T> mutable_elements() {
    return absl::MakeSpan(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T));
  }

  // The element at a row-major position, converted. Not for complex types.
  double DoubleAt(int64_t position) const;
  int64_t IntegerAt(int64_t position) const;
  // The element as a long double, which holds every int64 and every double exactly.
  long double ExactAt(int64_t position) const {
    return IsFloat(type.dtype) ? DoubleAt(position) : static_cast<long double>(IntegerAt(position));
  }
};

}  // namespace gradport
