// Resident arrays, and their transfer between the host and the device.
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

// Those columns of a matrix that are stored in the same form.
struct ColumnBlock {
  std::vector<int64_t> columns;  // Ascending.
  DeviceArrayPtr array;          // [rows, columns.size()], with no blocks of its own.
};

enum class Order : uint8_t { kRowMajor, kColumnMajor };

// Takes the next bytes of an array. They may be cut anywhere, even inside an element.
using ByteSink = absl::FunctionRef<absl::Status(absl::string_view)>;
// Hands all the bytes of an array to a sink.
using ByteSource = absl::FunctionRef<absl::Status(ByteSink)>;

class Ranks;

// An array whose rows are divided among the devices of several MPI ranks. Thread-safe.
class Shards {
 public:
  virtual ~Shards() = default;
  // The ranks that hold the rows. Only they can compute with the array; see core/runtime/ranks.h.
  virtual const Ranks& ranks() const = 0;
  virtual absl::Status Download(Order order, ByteSink consume) const = 0;
};

// A resident array. It never changes once it has been written.
struct DeviceArray {
  ArrayType type;
  Layout layout;
  std::shared_ptr<const DeviceBuffer> memory;
  // A matrix whose columns differ in form has two or more column blocks, and its `memory` is null.
  std::vector<ColumnBlock> blocks;
  // The bounds of a large uploaded vector of whole numbers. Its copies inherit them.
  std::optional<WholeRange> range;
  mutable CopyCache copies;  // See array_copies.h.
  // Set only for a sharded array, which has a `type` but no memory or column blocks here.
  std::shared_ptr<const Shards> shards;
};

// The device memory that the array's elements take, in all its column blocks and without its
// copies.
int64_t StoredBytes(const DeviceArray& array);

// The arrays that a call takes and returns. Each is either on the host or on the device.
using Argument = std::variant<HostView, DeviceArrayPtr>;
using Result = std::variant<HostArray, DeviceArrayPtr>;

inline const ArrayType& TypeOf(const Argument& argument) {
  const auto* host = std::get_if<HostView>(&argument);
  return host != nullptr ? host->type : std::get<DeviceArrayPtr>(argument)->type;
}

// Both return an array of zeros.
absl::StatusOr<DeviceArrayPtr> AllocateArray(Device& device, const ArrayType& type);
absl::StatusOr<DeviceArray> AllocateInLayout(Device& device, const ArrayType& type, Layout layout);

inline constexpr int64_t kLeastNarrowedBytes = 1 << 20;

// How an uploaded array's elements are encoded, and how they may be stored.
struct Intake {
  // Whether to store it in the narrowest forms that give back every bit.
  bool narrow = false;
  // The form in which the elements arrive. An int32 array may arrive as kUint8, kInt8 or kInt16.
  Form supplied = Form::kPlain;
  // An array that is smaller than this in its own type is not narrowed, and gets no `range`.
  int64_t least_bytes = kLeastNarrowedBytes;
};

// Refuses bytes that are not valid elements of `dtype`. Only a bool can be invalid.
absl::Status CheckBytes(DType dtype, absl::string_view bytes);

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
absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const ArrayType& type, Order order,
                                      const Intake& intake, ByteSource source);

// Hands the array's bytes, in its own type, to `consume` in `order`, in chunks of at most
// `chunk_bytes`.
absl::Status Download(Device& device, const DeviceArray& array, Order order, int64_t chunk_bytes,
                      ByteSink consume);
// Downloads one chunk of at most a few megabytes, which starts at byte `offset`. `offset` must be
// 0, or the end of an earlier chunk. The array must not be sharded.
absl::Status DownloadChunk(Device& device, const DeviceArray& array, Order order, int64_t offset,
                           ByteSink consume);
absl::StatusOr<HostArray> Download(Device& device, const DeviceArray& array);

}  // namespace gradport
