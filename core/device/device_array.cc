#include "core/device/device_array.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/device/array_builder.h"
#include "core/device/host_stream.h"

namespace gradport {
namespace {

// Each part of an array under construction costs allocations and launches, so there are few.
constexpr int64_t kSlabs = 32;
constexpr int64_t kMostSlabBytes = 128 << 20;

absl::Status CheckShape(const ArrayType& type) {
  if (IsValid(type.shape)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is no valid array: sizes start at 0, and there are at most %d axes and %d elements",
      ToString(type), kMaxRank, kMaxElements));
}

absl::Status CheckSupplied(const ArrayType& type, Form form) {
  const bool short_integers = form == Form::kUint8 || form == Form::kInt8 || form == Form::kInt16;
  if (form == Form::kPlain || (short_integers && type.dtype == DType::kInt32)) {
    return absl::OkStatus();
  }
  return Invalid(ToString(type), " cannot come in that form: only an int32 array may come in ",
                 "another, which is uint8, int8 or int16");
}

// With host memory for a chunk and, unless the bytes go `direct`, an arena for one.
absl::StatusOr<TileKernels> KernelsFor(Device& device, const HostStream& stream, bool direct) {
  const int64_t chunk = stream.chunk_bytes();
  return TileKernels::Create(device, direct ? 0 : std::min(chunk, stream.bytes()), chunk);
}

// One core copies more slowly than the device takes bytes in.
void CopyOnTwoCores(absl::string_view bytes, char* to) {
  constexpr size_t kLeastBytesToShare = 2 << 20;
  const size_t own = bytes.size() < kLeastBytesToShare ? bytes.size() : bytes.size() / 2;
  const auto rest = std::async(own < bytes.size() ? std::launch::async : std::launch::deferred,
                               [&] { bytes.copy(to + own, bytes.size() - own, own); });
  bytes.copy(to, own);
  rest.wait();
}

}  // namespace

int64_t StoredBytes(const DeviceArray& array) {
  int64_t bytes = array.blocks.empty() ? StoredBytes(array.type, array.layout) : 0;
  for (const ColumnBlock& block : array.blocks) bytes += StoredBytes(*block.array);
  return bytes;
}

absl::StatusOr<DeviceArray> AllocateInLayout(Device& device, const ArrayType& type, Layout layout) {
  GP_RETURN_IF_ERROR(CheckShape(type));
  GP_ASSIGN_OR_RETURN(auto memory,
                      device.Allocate(StoredBytes(type, layout) + kVectorOverrunBytes));
  return DeviceArray{type, layout, std::move(memory)};
}

absl::StatusOr<DeviceArrayPtr> AllocateArray(Device& device, const ArrayType& type) {
  GP_RETURN_IF_ERROR(CheckShape(type));
  GP_ASSIGN_OR_RETURN(DeviceArray array,
                      AllocateInLayout(device, type, LayoutFor(type, device.info().gpu)));
  return std::make_shared<const DeviceArray>(std::move(array));
}

absl::Status CheckBytes(DType dtype, absl::string_view bytes) {
  if (dtype == DType::kBool && std::ranges::any_of(bytes, [](char byte) { return byte & ~1; })) {
    return Invalid("each byte of a bool array must be 0 or 1");
  }
  return absl::OkStatus();
}

// Bytes gather in host memory until they fill a chunk, and chunks on the device until they fill a
// region, which goes to the builder.
struct ArrayWriter::State {
  int64_t NextRegionBytes() const {
    const int64_t chunk = stream.chunk_bytes();
    if (builder.plain() != nullptr) return chunk;
    if (written > 0) return std::clamp(stream.bytes() / kSlabs, chunk, kMostSlabBytes);
    // The first is a small sample, so that data which stay plain take little more than their size.
    // It has a whole row where each column has a form.
    const int64_t width =
        std::min(WholeOf(stream.type.shape).columns.count, kMostColumnsWithOwnForms);
    return std::max(chunk / kSlabs, width * stream.element_bytes());
  }

  absl::Status OpenRegion() {
    const Region next = stream.RegionAt(written, NextRegionBytes());
    const int64_t bytes = stream.BytesOf(next);
    const DeviceArrayPtr& plain = builder.plain();
    if (plain != nullptr) slab.reset();
    if (plain != nullptr && stream.Matches(plain->layout)) {
      region = stream.TileOf(next, plain->memory, written);
    } else if (bytes <= kernels.workspace().arena_bytes()) {
      region = stream.TileOf(next, kernels.workspace().arena);
    } else {
      if (slab == nullptr || slab->bytes < bytes) {
        slab.reset();
        GP_ASSIGN_OR_RETURN(slab, kernels.device().Allocate(bytes));
      }
      region = stream.TileOf(next, slab);
    }
    region_start = written;
    region_end = written + bytes;
    return absl::OkStatus();
  }

  absl::Status SendChunk() {
    GP_RETURN_IF_ERROR(kernels.Write(*region.memory, region.first_bit / 8 + written - region_start,
                                     waiting, kernels.workspace().staging));
    written += std::exchange(waiting, 0);
    return written < region_end ? absl::OkStatus()
                                : builder.Add(kernels, std::exchange(region, {}));
  }

  HostStream stream;
  ArrayBuilder builder;
  TileKernels kernels;
  std::shared_ptr<const DeviceBuffer> slab;  // For regions that are larger than the arena.
  Tile region;
  int64_t region_start = 0, region_end = 0;
  int64_t written = 0;  // Bytes on the device.
  int64_t waiting = 0;  // Bytes in host memory.
  absl::Status failure;
};

absl::StatusOr<ArrayWriter> ArrayWriter::Create(Device& device, const ArrayType& type, Order order,
                                                const Intake& intake) {
  GP_RETURN_IF_ERROR(CheckShape(type));
  GP_RETURN_IF_ERROR(CheckSupplied(type, intake.supplied));
  const bool narrow = intake.narrow && !type.shape.empty() && !IsComplex(type.dtype) &&
                      type.bytes() >= std::max<int64_t>(intake.least_bytes, 1);
  GP_ASSIGN_OR_RETURN(ArrayBuilder builder, ArrayBuilder::Create(device, type, order, narrow));
  const HostStream stream = {type, order, intake.supplied};
  GP_ASSIGN_OR_RETURN(
      TileKernels kernels,
      KernelsFor(device, stream, stream.Matches(LayoutFor(type, device.info().gpu))));
  return ArrayWriter(
      std::make_unique<State>(State{stream, std::move(builder), std::move(kernels)}));
}

ArrayWriter::ArrayWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
ArrayWriter::ArrayWriter(ArrayWriter&&) noexcept = default;
ArrayWriter::~ArrayWriter() = default;

absl::Status ArrayWriter::Append(absl::string_view bytes) {
  State& state = *state_;
  const int64_t total = state.stream.bytes(), come = state.written + state.waiting;
  if (bytes.size() > total - come) {
    return absl::InvalidArgumentError(absl::StrFormat("%s takes %d bytes, but at least %d came",
                                                      ToString(state.stream.type), total,
                                                      come + bytes.size()));
  }
  while (!bytes.empty() && state.failure.ok()) {
    if (state.written == state.region_end) GP_RETURN_IF_ERROR(state.failure = state.OpenRegion());
    const int64_t chunk = std::min(state.stream.chunk_bytes(), state.region_end - state.written);
    const absl::string_view taken = bytes.substr(0, chunk - state.waiting);
    CopyOnTwoCores(taken, state.kernels.workspace().staging + state.waiting);
    bytes.remove_prefix(taken.size());
    state.waiting += std::ssize(taken);
    if (state.waiting == chunk) state.failure = state.SendChunk();
  }
  return state.failure;
}

absl::StatusOr<DeviceArrayPtr> ArrayWriter::Finish() {
  State& state = *state_;
  GP_RETURN_IF_ERROR(state.failure);
  if (state.written != state.stream.bytes()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s takes %d bytes, but only %d came", ToString(state.stream.type),
                        state.stream.bytes(), state.written + state.waiting));
  }
  state.slab.reset();
  return state.builder.Finish(state.kernels);
}

absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const HostView& array, const Intake& intake) {
  return Upload(device, array.type, Order::kRowMajor, intake,
                [&](ByteSink append) { return append(array.bytes); });
}

absl::StatusOr<DeviceArrayPtr> Upload(Device& device, const ArrayType& type, Order order,
                                      const Intake& intake, ByteSource source) {
  GP_ASSIGN_OR_RETURN(ArrayWriter writer, ArrayWriter::Create(device, type, order, intake));
  GP_RETURN_IF_ERROR(source([&](absl::string_view bytes) { return writer.Append(bytes); }));
  return writer.Finish();
}

absl::Status Download(Device& device, const DeviceArray& array, Order order, int64_t chunk_bytes,
                      ByteSink consume) {
  if (chunk_bytes <= 0) return absl::InvalidArgumentError("a chunk takes at least one byte");
  int64_t offset = 0;
  const auto cut = [&](absl::string_view bytes) {
    offset += std::ssize(bytes);
    for (size_t start = 0; start < bytes.size(); start += chunk_bytes)
      GP_RETURN_IF_ERROR(consume(bytes.substr(start, chunk_bytes)));
    return absl::OkStatus();
  };
  if (array.shards != nullptr) return array.shards->Download(order, cut);
  while (offset < array.type.bytes())
    GP_RETURN_IF_ERROR(DownloadChunk(device, array, order, offset, cut));
  return absl::OkStatus();
}

absl::Status DownloadChunk(Device& device, const DeviceArray& array, Order order, int64_t offset,
                           ByteSink consume) {
  const HostStream stream = {array.type, order};
  const bool direct = array.blocks.empty() && stream.Matches(array.layout);
  GP_ASSIGN_OR_RETURN(TileKernels kernels, KernelsFor(device, stream, direct));
  const Workspace& workspace = kernels.workspace();
  const Region region = stream.RegionAt(offset, stream.chunk_bytes());
  const int64_t size = stream.BytesOf(region);
  if (!direct) {
    GP_RETURN_IF_ERROR(
        kernels.Copy(TilesOf(array, order), {stream.TileOf(region, workspace.arena)}));
  }
  GP_RETURN_IF_ERROR(kernels.Read(direct ? *array.memory : *workspace.arena, direct ? offset : 0,
                                  size, workspace.staging));
  return consume(absl::string_view(workspace.staging, size));
}

absl::StatusOr<HostArray> Download(Device& device, const DeviceArray& array) {
  HostArray host{.type = array.type};
  host.bytes.reserve(array.type.bytes());
  GP_RETURN_IF_ERROR(Download(device, array, Order::kRowMajor, array.type.bytes() + 1,
                              [&](absl::string_view chunk) {
                                host.bytes.append(chunk.data(), chunk.size());
                                return absl::OkStatus();
                              }));
  return host;
}

}  // namespace gradport
