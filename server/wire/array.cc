#include "server/wire/array.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/model/complex_arrays.h"
#include "server/base/hash.h"
#include "server/wire/reverse_axes.h"
#include "server/wire/small_integers.h"

namespace gradport {
namespace {

static_assert(v1::DTYPE_BOOL - 1 == static_cast<int>(DType::kBool) &&
              v1::DTYPE_COMPLEX128 - 1 == static_cast<int>(DType::kComplex128));

bool Fits(int64_t number, DType dtype) {
  if (dtype == DType::kBool) return number == 0 || number == 1;
  return dtype != DType::kInt32 || std::in_range<int32_t>(number);
}

bool Fits(double number, DType dtype) {
  if (IsFloat(dtype)) return true;
  // From 2^53 on, the double may already be another integer than the one that was typed.
  constexpr double kExact = int64_t{1} << std::numeric_limits<double>::digits;
  return std::abs(number) < kExact && std::trunc(number) == number &&
         Fits(static_cast<int64_t>(number), dtype);
}

template <typename T>
absl::StatusOr<HostArray> FromNumbers(const ArrayType& type, const SmallInteger* small,
                                      absl::Span<const T> numbers) {
  const ArrayType flat = AsNumbers(type);
  if (numbers.size() != flat.shape[0]) {
    return Invalid(ToString(type), " needs ", flat.shape[0], " numbers, but has ", numbers.size());
  }
  for (size_t k = 0; k < numbers.size(); ++k) {
    const T number = numbers[k];
    const bool in_range = small == nullptr || (small->lowest <= number && number <= small->highest);
    if (in_range && Fits(number, flat.dtype)) continue;
    return Invalid("number ", k, " is ", AllDigits(number), ", which is not exactly ",
                   small != nullptr ? small->name : Name(type.dtype));
  }
  if (flat.dtype != DType::kInt64) {
    const std::vector<double> reals(numbers.begin(), numbers.end());
    return HostArray{type, HostArray::FromDoubles(flat, reals).bytes};
  }
  HostArray array = HostArray::Zeros(type);
  std::ranges::copy(numbers, array.mutable_elements<int64_t>().begin());
  return array;
}

absl::StatusOr<absl::string_view> BytesOf(const v1::Array& array, SharedMemory* shared) {
  if (!array.has_shared()) return array.data();
  if (shared == nullptr)
    return Invalid("only a local channel's points, seeds and tangents can be shared");
  const auto part = shared->Take(array.shared().start(), array.shared().size());
  if (!part) return Invalid("its shared bytes overlap others, or lie beyond the frame's reach");
  return *part;
}

// The elements in the message's own order.
absl::StatusOr<absl::string_view> ReadElements(const v1::Array& array, const ArrayType& type,
                                               Scratch& scratch, SharedMemory* shared) {
  const SmallInteger* small = FindSmallInteger(array.dtype());
  if (!array.values().empty()) {
    GP_ASSIGN_OR_RETURN(scratch.emplace_front(), FromNumbers<double>(type, small, array.values()));
    return scratch.front().bytes;
  }
  if (!array.integers().empty()) {
    GP_ASSIGN_OR_RETURN(scratch.emplace_front(),
                        FromNumbers<int64_t>(type, small, array.integers()));
    return scratch.front().bytes;
  }
  const int64_t bytes = small != nullptr ? Elements(type.shape) * small->bytes : type.bytes();
  GP_ASSIGN_OR_RETURN(absl::string_view data, BytesOf(array, shared));
  if (data.size() != bytes) {
    return Invalid(small != nullptr ? small->name : Name(type.dtype), ToString(type.shape),
                   " needs ", bytes, " bytes, but has ", data.size());
  }
  if (small != nullptr) {
    HostArray& wide = scratch.emplace_front(HostArray::Zeros(type));
    small->widen(data, wide.mutable_elements<int32_t>());
    return wide.bytes;
  }
  // Any bytes are numbers, but bools must stay as they were checked.
  if (array.has_shared() && type.dtype == DType::kBool)
    data = scratch.emplace_front(HostArray{type, std::string(data)}).bytes;
  GP_RETURN_IF_ERROR(CheckBytes(type.dtype, data));
  return data;
}

void WriteNumbers(HostArray elements, v1::Array& array) {
  elements.type = AsNumbers(elements.type);
  for (int64_t k = 0; k < elements.type.shape[0]; ++k) {
    if (IsFloat(elements.type.dtype)) {
      array.add_values(elements.DoubleAt(k));
    } else {
      array.add_integers(elements.IntegerAt(k));
    }
  }
}

}  // namespace

absl::StatusOr<DType> ReadDType(v1::DType dtype) {
  if (!v1::DType_IsValid(dtype)) return Invalid("dtype ", dtype, " is unknown");
  if (FindSmallInteger(dtype) != nullptr) return DType::kInt32;
  return dtype == v1::DTYPE_UNSPECIFIED ? DType::kFloat64 : static_cast<DType>(dtype - 1);
}

absl::StatusOr<Order> ReadOrder(v1::Order order) {
  if (!v1::Order_IsValid(order)) return Invalid("order ", order, " is unknown");
  return order == v1::ORDER_COLUMN_MAJOR ? Order::kColumnMajor : Order::kRowMajor;
}

absl::StatusOr<Shape> ReadShape(const v1::Array& array) {
  Shape shape(array.shape().begin(), array.shape().end());
  if (IsValid(shape)) return shape;
  return Invalid("shape ", ToString(shape), " has a negative size, over ", kMaxRank,
                 " axes or over ", kMaxElements, " elements");
}

absl::StatusOr<ArrayType> ReadType(const v1::Array& array) {
  if (array.has_csr()) return Invalid("this array cannot be sparse: only a model's data can");
  ArrayType type;
  GP_ASSIGN_OR_RETURN(type.shape, ReadShape(array));
  GP_ASSIGN_OR_RETURN(type.dtype, ReadDType(array.dtype()));
  if (array.dtype() == v1::DTYPE_UNSPECIFIED && !array.integers().empty()) {
    type.dtype = DType::kInt64;
  }
  const int count = (array.values_size() + array.integers_size()) / (IsComplex(type.dtype) ? 2 : 1);
  if (type.shape.empty() && count > 1) type.shape = {count};
  return type;
}

void WriteType(const ArrayType& type, v1::Array& array) {
  array.set_dtype(static_cast<v1::DType>(static_cast<int>(type.dtype) + 1));
  array.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
}

absl::Status CheckOneForm(const v1::Array& array) {
  const int forms = !array.data().empty() + !array.values().empty() + !array.integers().empty() +
                    !array.handle().empty() + array.has_csr() + array.has_shared();
  if (forms > 1) return Invalid("only one of data, values, integers, handle and csr may be set");
  return absl::OkStatus();
}

absl::StatusOr<HostView> ReadInline(const v1::Array& array, Scratch& scratch,
                                    SharedMemory* shared) {
  GP_RETURN_IF_ERROR(CheckOneForm(array));
  if (!array.handle().empty()) return Invalid("this array cannot be a handle");
  if (!array.file().empty()) return Invalid("only the header of an upload can name a file");
  HostView view;
  GP_ASSIGN_OR_RETURN(view.type, ReadType(array));
  GP_ASSIGN_OR_RETURN(const Order order, ReadOrder(array.order()));
  GP_ASSIGN_OR_RETURN(view.bytes, ReadElements(array, view.type, scratch, shared));
  if (order == Order::kRowMajor || !OrderMatters(view.type.shape)) return view;
  std::ranges::reverse(view.type.shape);
  return scratch.emplace_front(ReverseAxes(view)).view();
}

absl::StatusOr<Argument> ReadArray(const v1::Array& array, Tenant& tenant, Scratch& scratch,
                                   SharedMemory* shared) {
  if (array.handle().empty()) {
    GP_ASSIGN_OR_RETURN(HostView view, ReadInline(array, scratch, shared));
    GP_RETURN_IF_ERROR(tenant.limits.CheckArray(view.type.shape));
    return view;
  }
  GP_RETURN_IF_ERROR(CheckOneForm(array));
  return tenant.FindArray(array.handle());
}

absl::StatusOr<std::map<std::string, Argument>> ReadNamed(const WireArrays& arrays,
                                                          absl::string_view field, Tenant& tenant,
                                                          Scratch& scratch) {
  std::map<std::string, Argument> arguments;
  for (const auto& [name, array] : arrays) {
    if (name.empty()) return Invalid("an array has an empty name");
    absl::StatusOr<Argument> argument = ReadArray(array, tenant, scratch);
    if (!argument.ok()) return At(argument.status(), field, " `", name, "`");
    arguments.emplace(name, *std::move(argument));
  }
  return arguments;
}

absl::Status CheckFormat(const v1::ResultFormat& format) {
  if (!v1::ResultFormat::Encoding_IsValid(format.encoding())) {
    return Invalid("format: encoding ", format.encoding(), " is unknown");
  }
  const absl::Status status = ReadOrder(format.order()).status();
  return At(status, "format");
}

int64_t EncodedBytes(const ArrayType& type, const v1::ResultFormat& format) {
  constexpr int64_t kLongestVarint = 10;
  constexpr int64_t kHeader = kLongestVarint * (kMaxRank + 4);
  if (format.encoding() != v1::ResultFormat::ENCODING_NUMBERS) return kHeader + type.bytes();
  return kHeader + kLongestVarint * AsNumbers(type).shape[0];
}

void WriteArray(Result result, const v1::ResultFormat& format, Tenant& tenant, v1::Array& array,
                SharedMemory* shared) {
  if (const auto* resident = std::get_if<DeviceArrayPtr>(&result)) {
    WriteType((*resident)->type, array);
    array.set_handle(RandomHandle());
    tenant.arrays.Add(array.handle(), std::make_shared<const HeldArray>(HeldArray{*resident}));
    return;
  }
  auto& host = std::get<HostArray>(result);
  WriteType(host.type, array);
  array.set_order(format.order());
  if (format.order() == v1::ORDER_COLUMN_MAJOR && OrderMatters(host.type.shape)) {
    host = ReverseAxes(host.view());
  }
  if (format.encoding() == v1::ResultFormat::ENCODING_NUMBERS) {
    WriteNumbers(std::move(host), array);
  } else if (const auto start = shared != nullptr ? shared->Put(host.bytes) : std::nullopt) {
    array.mutable_shared()->set_start(*start);
    array.mutable_shared()->set_size(std::ssize(host.bytes));
  } else {
    array.set_data(std::move(host.bytes));
  }
}

}  // namespace gradport
