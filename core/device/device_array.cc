#include "core/device/device_array.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/device/transfer.h"

namespace gradport {

absl::StatusOr<DeviceArrayPtr> AllocateArray(Device& device, const ArrayType& type) {
  if (!IsValid(type.shape)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is no valid array: sizes start at 0, the rank is at most %d, and there are at most %d "
        "elements",
        ToString(type), kMaxRank, kMaxElements));
  }
  DeviceArray array{.type = type, .layout = LayoutFor(type, device.info().gpu)};
  GP_ASSIGN_OR_RETURN(array.memory,
                      device.Allocate(StoredBytes(type, array.layout) + kVectorOverrunBytes));
  return std::make_shared<const DeviceArray>(std::move(array));
}

struct ArrayWriter::State {
  DeviceArrayPtr array;
  Transfer transfer;
  int64_t written = 0;  // Bytes on the device.
  int64_t waiting = 0;  // Bytes in the transfer's chunk.
};

absl::StatusOr<ArrayWriter> ArrayWriter::Create(Device& device, const ArrayType& type,
                                                Order order) {
  GP_ASSIGN_OR_RETURN(DeviceArrayPtr array, AllocateArray(device, type));
  GP_ASSIGN_OR_RETURN(Transfer transfer, Transfer::Create(device, *array, order));
  return ArrayWriter(std::make_unique<State>(State{std::move(array), std::move(transfer)}));
}

ArrayWriter::ArrayWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
ArrayWriter::ArrayWriter(ArrayWriter&&) noexcept = default;
ArrayWriter::~ArrayWriter() = default;

absl::Status ArrayWriter::Append(absl::string_view bytes) {
  auto& [array, transfer, written, waiting] = *state_;
  const int64_t total = array->type.bytes();
  if (bytes.size() > total - written - waiting) {
    return absl::InvalidArgumentError(absl::StrFormat("%s takes %d bytes, but at least %d came",
                                                      ToString(array->type), total,
                                                      written + waiting + bytes.size()));
  }
  while (!bytes.empty()) {
    const size_t taken = bytes.copy(transfer.chunk() + waiting, transfer.chunk_bytes() - waiting);
    bytes.remove_prefix(taken);
    waiting += static_cast<int64_t>(taken);
    if (waiting == transfer.chunk_bytes() || written + waiting == total) {
      GP_RETURN_IF_ERROR(transfer.Write(written, waiting));
      written += std::exchange(waiting, 0);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<DeviceArrayPtr> ArrayWriter::Finish() {
  const ArrayType& type = state_->array->type;
  if (state_->written != type.bytes()) {
    return absl::InvalidArgumentError(absl::StrFormat("%s takes %d bytes, but only %d came",
                                                      ToString(type), type.bytes(),
                                                      state_->written + state_->waiting));
  }
  return state_->array;
}

absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const HostView& array) {
  GP_ASSIGN_OR_RETURN(ArrayWriter writer,
                      ArrayWriter::Create(device, array.type, Order::kRowMajor));
  GP_RETURN_IF_ERROR(writer.Append(array.bytes));
  return writer.Finish();
}

absl::Status Download(Device& device, const DeviceArray& array, Order order, int64_t piece_bytes,
                      absl::FunctionRef<absl::Status(absl::string_view)> consume) {
  if (piece_bytes <= 0) return absl::InvalidArgumentError("a piece takes at least one byte");
  GP_ASSIGN_OR_RETURN(Transfer transfer, Transfer::Create(device, array, order));
  const int64_t total = array.type.bytes();
  for (int64_t offset = 0; offset < total; offset += transfer.chunk_bytes()) {
    const absl::string_view chunk(transfer.chunk(),
                                  std::min(transfer.chunk_bytes(), total - offset));
    GP_RETURN_IF_ERROR(transfer.Read(offset, static_cast<int64_t>(chunk.size())));
    for (size_t start = 0; start < chunk.size(); start += piece_bytes) {
      GP_RETURN_IF_ERROR(consume(chunk.substr(start, piece_bytes)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<HostArray> Download(Device& device, const DeviceArray& array) {
  HostArray host{.type = array.type};
  host.bytes.reserve(array.type.bytes());
  GP_RETURN_IF_ERROR(Download(device, array, Order::kRowMajor, array.type.bytes() + 1,
                              [&](absl::string_view piece) {
                                host.bytes.append(piece.data(), piece.size());
                                return absl::OkStatus();
                              }));
  return host;
}

}  // namespace gradport
