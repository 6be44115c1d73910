// Arrays that stay on the device.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/array.h"
#include "core/base/layout.h"
#include "core/device/copy_cache.h"
#include "core/device/device.h"

namespace gradport {

// The columns of a matrix that have one form.
struct ColumnBlock {
  std::vector<int64_t> columns;  // Ascending.
  DeviceArrayPtr array;          // [rows, columns.size()], with no blocks of its own.
};

// Never changes once it has been written.
struct DeviceArray {
  ArrayType type;
  Layout layout;
  std::shared_ptr<const DeviceBuffer> memory;
  // A matrix whose columns differ in form has two or more of these, and no memory of its own.
  std::vector<ColumnBlock> blocks;
  std::optional<WholeRange> range;  // Known for large uploaded vectors and their copies.
  mutable CopyCache copies;         // See array_copies.h.
};

// What its elements take on the device, in all its blocks and without its copies.
int64_t StoredBytes(const DeviceArray& array);

// What goes into a call and comes out, on the host or on the device.
using Argument = std::variant<HostView, DeviceArrayPtr>;
using Result = std::variant<HostArray, DeviceArrayPtr>;

inline const ArrayType& TypeOf(const Argument& argument) {
  const auto* host = std::get_if<HostView>(&argument);
  return host != nullptr ? host->type : std::get<DeviceArrayPtr>(argument)->type;
}

enum class Order : uint8_t { kRowMajor, kColumnMajor };

// An array of zeros.
absl::StatusOr<DeviceArrayPtr> AllocateArray(Device& device, const ArrayType& type);
absl::StatusOr<DeviceArray> AllocateInLayout(Device& device, const ArrayType& type, Layout layout);

inline constexpr int64_t kLeastNarrowedBytes = 1 << 20;

// How an array comes in, and how it may be stored.
struct Intake {
  // Whether to store it in the narrowest forms that give back every bit.
  bool narrow = false;
  // The form of the stream's elements. An int32 array may come as kUint8, kInt8 or kInt16.
  Form supplied = Form::kPlain;
  // An array that takes fewer in its own type stays plain, and gets no range.
  int64_t least_bytes = kLeastNarrowedBytes;
};

// Fills a new array from a stream of bytes, in bounded host memory. Not thread-safe.
class ArrayWriter {
 public:
  static absl::StatusOr<ArrayWriter> Create(Device& device, const ArrayType& type, Order order,
                                            const Intake& intake = {});
  ArrayWriter(ArrayWriter&&) noexcept;
  ~ArrayWriter();

  // Takes the next bytes. They may be cut anywhere, even inside an element.
  absl::Status Append(absl::string_view bytes);
  // INVALID_ARGUMENT unless exactly the array's bytes have come.
  absl::StatusOr<DeviceArrayPtr> Finish();

 private:
  struct State;
  explicit ArrayWriter(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const HostView& array,
                                      const Intake& intake = {});

// Hands the array's bytes, in its own type, to `consume` in `order`, in pieces of at most
// `piece_bytes`.
absl::Status Download(Device& device, const DeviceArray& array, Order order, int64_t piece_bytes,
                      absl::FunctionRef<absl::Status(absl::string_view)> consume);
absl::StatusOr<HostArray> Download(Device& device, const DeviceArray& array);

}  // namespace gradport
