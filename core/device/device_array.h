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
#include "core/device/device.h"

namespace gradport {

struct DeviceArray;
using DeviceArrayPtr = std::shared_ptr<const DeviceArray>;

// The columns of a matrix that have one form.
struct ColumnBlock {
  std::vector<int64_t> columns;  // Ascending.
  DeviceArrayPtr array;          // [rows, columns.size()], with no blocks of its own.
};

// Bounds on an array whose elements are all whole numbers, none of them -0.
struct WholeRange {
  int64_t lowest = 0, highest = 0;
};

// Never changes once it has been written.
struct DeviceArray {
  ArrayType type;
  Layout layout;
  std::shared_ptr<const DeviceBuffer> memory;
  // A matrix whose columns differ in form has two or more of these, and no memory of its own.
  std::vector<ColumnBlock> blocks;
  std::optional<WholeRange> range;  // Known for large uploaded vectors, if they have one.
};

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

// Fills a new array from a stream of bytes, in bounded host memory. Not thread-safe.
class ArrayWriter {
 public:
  static absl::StatusOr<ArrayWriter> Create(Device& device, const ArrayType& type, Order order);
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

absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const HostView& array);

// Hands the array's bytes to `consume` in `order`, in pieces of at most `piece_bytes`.
absl::Status Download(Device& device, const DeviceArray& array, Order order, int64_t piece_bytes,
                      absl::FunctionRef<absl::Status(absl::string_view)> consume);
absl::StatusOr<HostArray> Download(Device& device, const DeviceArray& array);

}  // namespace gradport
