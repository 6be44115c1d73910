#include "core/base/array.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gradport {
namespace {

// Calls `visit` with a zero of the C++ type that holds a real `dtype`.
template <typename Visitor>
auto WithElementType(DType dtype, Visitor visit) {
  assert(!IsComplex(dtype));
  switch (dtype) {
    case DType::kBool:
      return visit(bool{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kFloat32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

template <typename To>
To ElementAs(const HostArray& array, int64_t position) {
  return WithElementType(array.type.dtype, [&]<typename T>(T) {
    return static_cast<To>(array.elements<T>()[position]);
  });
}

}  // namespace

absl::string_view Name(DType dtype) {
  constexpr std::array<absl::string_view, 7> kNames = {
      "bool", "int32", "int64", "float32", "float64", "complex64", "complex128"};
  return kNames[static_cast<int>(dtype)];
}

int64_t ByteSize(DType dtype) {
  constexpr std::array<int64_t, 7> kSizes = {1, 4, 8, 4, 8, 8, 16};
  return kSizes[static_cast<int>(dtype)];
}

bool IsValid(const Shape& shape) {
  int64_t elements = 1;
  for (int64_t size : shape) {
    if (size < 0 || size > kMaxElements / elements) return false;
    elements *= std::max<int64_t>(size, 1);
  }
  return shape.size() <= kMaxRank;
}

int64_t Elements(const Shape& shape) {
  int64_t elements = 1;
  for (int64_t size : shape) elements *= size;
  return elements;
}

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

Shape Joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape Coordinates(int64_t position, Shape shape) {
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    const int64_t size = shape[axis];
    shape[axis] = position % size;
    position /= size;
  }
  return shape;
}

std::string ToString(const ArrayType& type) {
  return absl::StrCat(Name(type.dtype), ToString(type.shape));
}

HostArray HostArray::Zeros(ArrayType type) {
  std::string bytes(type.bytes(), '\0');
  return {std::move(type), std::move(bytes)};
}

HostArray HostArray::FromDoubles(ArrayType type, absl::Span<const double> values) {
  assert(Elements(type.shape) == values.size());
  HostArray array = Zeros(std::move(type));
  WithElementType(array.type.dtype, [&]<typename T>(T) {
    std::ranges::transform(values, array.mutable_elements<T>().begin(),
                           [](double value) { return static_cast<T>(value); });
  });
  return array;
}

HostArray HostArray::FromIntegers(Shape shape, absl::Span<const int64_t> values) {
  HostArray array = Zeros({DType::kInt64, std::move(shape)});
  std::ranges::copy(values, array.mutable_elements<int64_t>().begin());
  return array;
}

double HostArray::DoubleAt(int64_t position) const { return ElementAs<double>(*this, position); }

int64_t HostArray::IntegerAt(int64_t position) const { return ElementAs<int64_t>(*this, position); }

}  // namespace gradport
