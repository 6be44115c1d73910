#include "server/wire/small_integers.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace gradport {
namespace {

template <typename T>
void Widen(absl::string_view from, absl::Span<int32_t> to) {
  for (size_t k = 0; k < to.size(); ++k) {
    T element;
    std::memcpy(&element, from.data() + k * sizeof(T), sizeof(T));
    to[k] = element;  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

template <typename T>
constexpr SmallInteger SmallIntegerOf(v1::DType dtype, absl::string_view name, Form form) {
  using Range = std::numeric_limits<T>;
  return {dtype, name, form, sizeof(T), Range::min(), Range::max(), Widen<T>};
}

constexpr SmallInteger kSmallIntegers[] = {
    SmallIntegerOf<int8_t>(v1::DTYPE_INT8, "int8", Form::kInt8),
    SmallIntegerOf<uint8_t>(v1::DTYPE_UINT8, "uint8", Form::kUint8),
    SmallIntegerOf<int16_t>(v1::DTYPE_INT16, "int16", Form::kInt16),
};

}  // namespace

const SmallInteger* FindSmallInteger(v1::DType dtype) {
  const auto* found = std::ranges::find(kSmallIntegers, dtype, &SmallInteger::dtype);
  return found == std::end(kSmallIntegers) ? nullptr : found;
}

}  // namespace gradport
