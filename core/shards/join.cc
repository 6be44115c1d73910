// The joining of cut.h.

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "core/shards/cut.h"

namespace gradport::shards {
namespace {

template <typename T>
T Combined(ReduceOp op, T a, T b) {
  // Integers wrap around, as they do on the device.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if (op == ReduceOp::kSum) return static_cast<T>(Wrapping(a) + Wrapping(b));
  if (op == ReduceOp::kProd) return static_cast<T>(Wrapping(a) * Wrapping(b));
  const bool is_nan = a != a;  // NOLINT(misc-redundant-expression)
  return is_nan || (op == ReduceOp::kMax ? a >= b : a <= b) ? a : b;
}

template <typename T>
void CombineInto(HostArray& total, ReduceOp op, absl::string_view part) {
  const char* next = part.data();
  for (T& element : total.mutable_elements<T>()) {
    T other;
    std::memcpy(&other, next, sizeof(T));
    next += sizeof(T);
    element = Combined(op, element, other);
  }
}

HostArray Total(const ArrayType& type, ReduceOp op, absl::Span<const absl::string_view> parts) {
  const DType dtype = type.dtype;
  const auto combine = dtype == DType::kFloat64   ? CombineInto<double>
                       : dtype == DType::kFloat32 ? CombineInto<float>
                       : dtype == DType::kInt64   ? CombineInto<int64_t>
                       : dtype == DType::kInt32   ? CombineInto<int32_t>
                                                  : CombineInto<uint8_t>;
  HostArray total = {type, std::string(parts[0])};
  for (const absl::string_view part : parts.subspan(1)) combine(total, op, part);
  return total;
}

HostArray Whole(const ArrayType& type, const Split& split, std::vector<absl::string_view> shards) {
  HostArray whole = {type, ""};
  whole.bytes.reserve(type.bytes());
  ByteOwners owners(split, type.shape, ByteSize(type.dtype), /*row_major=*/true);
  while (const int64_t missing = type.bytes() - std::ssize(whole.bytes)) {
    const auto [rank, bytes] = owners.Next(missing);
    whole.bytes.append(shards[rank].data(), bytes);
    shards[rank].remove_prefix(bytes);
  }
  return whole;
}

}  // namespace

Joining::Joining(const Cut& cut) : type_(cut.value.type()), how_(cut.split) {
  if (cut.kind == Cut::Kind::kFirst) how_ = std::monostate();
  if (cut.kind != Cut::Kind::kTotal) return;
  how_ = cut.value->kind == Kind::kReduce ? cut.value->as<Reduction>().op : ReduceOp::kSum;
}

HostArray Joining::Join(absl::Span<const absl::string_view> parts) const {
  if (const auto* op = std::get_if<ReduceOp>(&how_)) return Total(type_, *op, parts);
  if (const auto* split = std::get_if<Split>(&how_))
    return Whole(type_, *split, {parts.begin(), parts.end()});
  return {type_, std::string(parts[0])};
}

}  // namespace gradport::shards
