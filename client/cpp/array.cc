#include "gradport/array.h"

#include <utf8.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gradport::client {
namespace {

absl::string_view Name(DType dtype) {
  constexpr std::array<absl::string_view, 10> kNames = {
      "bool",      "int32",      "int64", "float32", "float64",
      "complex64", "complex128", "int8",  "uint8",   "int16"};
  return kNames[static_cast<int>(dtype)];
}

std::string Bracketed(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

bool Fills(DType dtype, const Shape& shape, size_t bytes) {
  auto needed = static_cast<int64_t>(ByteSize(dtype));
  for (int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(needed, size, &needed)) return false;
  }
  return needed == bytes;
}

// Its place in the order of promotion.
constexpr ptrdiff_t RankOf(DType dtype) {
  using enum DType;
  constexpr std::array kOrder = {kBool,  kInt8,    kUint8,   kInt16,     kInt32,
                                 kInt64, kFloat32, kFloat64, kComplex64, kComplex128};
  return std::ranges::find(kOrder, dtype) - kOrder.begin();
}

// Only floats may go a step back.
constexpr bool Converts(DType from, DType to) {
  if (from == DType::kInt8 && to == DType::kUint8) return false;
  return RankOf(from) <= RankOf(to) || (from == DType::kFloat64 && to == DType::kFloat32) ||
         (from == DType::kComplex128 && to == DType::kComplex64);
}

template <Element To, Element From>
absl::StatusOr<Array> Convert(const Array& array) {
  if constexpr (Converts(kDTypeOf<From>, kDTypeOf<To>)) {
    std::string bytes(array.size() * sizeof(To), '\0');
    std::ranges::transform(array.elements<From>(), reinterpret_cast<To*>(bytes.data()),
                           // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
                           [](From element) { return static_cast<To>(element); });
    return Array::FromBytes(kDTypeOf<To>, array.shape(), array.order(), std::move(bytes));
  } else {
    return absl::InvalidArgumentError(absl::StrCat("reading ", array.Describe(), " as ",
                                                   Name(kDTypeOf<To>), " could lose its values"));
  }
}

bool IsUtf8(const Legend& legend) {
  const auto valid = [](const std::string& text) {
    return utf8::is_valid(text.begin(), text.end());
  };
  return std::ranges::all_of(legend.labels, valid) &&
         std::ranges::all_of(legend.columns, [&](const Legend::Column& column) {
           return valid(column.name) && std::ranges::all_of(column.labels, valid);
         });
}

}  // namespace

Array::Array(DType dtype, Shape shape, Order order, absl::string_view bytes,
             std::shared_ptr<const void> owner)
    : given_(true),
      dtype_(dtype),
      shape_(std::move(shape)),
      order_(order),
      bytes_(bytes),
      owner_(std::move(owner)) {
  if (!Fills(dtype_, shape_, bytes_.size())) {
    status_ = absl::InvalidArgumentError(
        absl::StrCat(bytes_.size(), " bytes do not make an array of ", Describe()));
    bytes_ = {};
  }
}

Array Array::FromBytes(DType dtype, Shape shape, Order order, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {dtype, std::move(shape), order, *owner, owner};
}

Array Array::FromCsr(Shape shape, Csr parts) {
  Array array;
  array.given_ = true;
  array.dtype_ = parts.values.dtype();
  array.shape_ = std::move(shape);
  array.csr_ = std::make_shared<const Csr>(std::move(parts));
  return array;
}

Array Array::WithLegend(Legend legend) const {
  Array array = *this;
  // Otherwise the server cannot even parse the request, and its error would not say why.
  if (!IsUtf8(legend)) {
    array.status_.Update(absl::InvalidArgumentError("a label or a column's name is not UTF-8"));
  }
  array.legend_ = std::make_shared<const Legend>(std::move(legend));
  return array;
}

Array Array::Sharded() const {
  Array array = *this;
  array.sharded_ = true;
  return array;
}

Array internal::ResidentArray(DType dtype, Shape shape,
                              std::shared_ptr<const std::string> reference) {
  Array array;
  array.given_ = true;
  array.dtype_ = dtype;
  array.shape_ = std::move(shape);
  array.handle_ = std::move(reference);
  return array;
}

Array Array::UnequalItems(size_t position, const Shape& first, const Shape& other) {
  Array array;
  array.given_ = true;
  array.status_ = absl::InvalidArgumentError(
      absl::StrCat("the items of a list must have equal sizes, but item 0 is ", Bracketed(first),
                   " and item ", position, " is ", Bracketed(other)));
  return array;
}

int64_t Array::size() const {
  if (!given_ || !status_.ok()) return 0;
  int64_t elements = 1;
  for (int64_t size : shape_) elements *= size;
  return elements;
}

std::string Array::Describe() const { return absl::StrCat(Name(dtype_), Bracketed(shape_)); }

absl::StatusOr<Array> Array::As(DType dtype) const {
  if (!given_) return absl::InvalidArgumentError("there is no array: did the call ask for it?");
  if (!status_.ok()) return status_;
  if (resident()) {
    return absl::FailedPreconditionError("the array is on the device: Download it first");
  }
  if (csr_) return absl::InvalidArgumentError("a sparse matrix can only be a model's data");
  if (dtype == dtype_) return *this;
  absl::StatusOr<Array> converted = VisitElementType(dtype, [&]<typename To>(To) {
    return VisitElementType(dtype_, [&]<typename From>(From) { return Convert<To, From>(*this); });
  });
  if (converted.ok()) {
    converted->legend_ = legend_;
    converted->sharded_ = sharded_;
  }
  return converted;
}

}  // namespace gradport::client
