#include "core/device/tile_kernels.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/base/status.h"
#include "core/device/tile_program.h"

namespace gradport {
namespace {

constexpr int kGroupSize = 64;  // As the kernels require.
// Work-items are laid out in lines of this length, to stay within kWidestPoclLaunch.
constexpr int64_t kLineLength = 1024;
// The rows of a work-item. They share its divisions and atomics. A copy's fill whole bytes of bits.
constexpr cl_long kCopyRun = 32;
constexpr cl_long kSurveyRun = 256;

static_assert(kMaxRank <= 16, "the axes go to a kernel as a long16");

Interval Overlap(Interval a, Interval b) {
  const int64_t first = std::max(a.first, b.first);
  return {first, std::max<int64_t>(std::min(a.end(), b.end()) - first, 0)};
}

// The tile as a kernel takes it, counted from one of its own rows and columns.
cl_long16 Fields(const Tile& tile, int64_t row = 0, int64_t column = 0) {
  const auto shift = [](Steps steps) { return std::countr_zero<uint64_t>(steps.group); };
  const Steps rows = tile.row_steps, columns = tile.column_steps;
  return {{static_cast<cl_long>(tile.encoding), tile.first_bit, row, column, rows.between,
           shift(rows), rows.within, columns.between, shift(columns), columns.within,
           std::ssize(tile.reversed_axes), tile.last_axis, tile.padding}};
}

// Of a column of the tile's region, among those that the tile has.
std::optional<cl_int> PlaceOf(int64_t column, const Tile& tile) {
  if (tile.columns.empty()) return column - tile.region.columns.first;
  const auto found = std::ranges::lower_bound(tile.columns, column);
  if (found == tile.columns.end() || *found != column) return std::nullopt;
  return found - tile.columns.begin();
}

// The places in each tile of those of `columns` that both have. One of them must list its own.
std::vector<cl_int2> SharedColumns(const Tile& source, const Tile& target, Interval columns) {
  const std::vector<int64_t>& listed = source.columns.empty() ? target.columns : source.columns;
  std::vector<cl_int2> pairs;
  for (auto column = std::ranges::lower_bound(listed, columns.first);
       column != listed.end() && *column < columns.end(); ++column) {
    const auto from = PlaceOf(*column, source), to = PlaceOf(*column, target);
    if (from && to) pairs.push_back({{*from, *to}});
  }
  return pairs;
}

Tile WordsOf(const DeviceArray& array) {
  const Layout layout = array.layout;
  if (!layout.packed) return TilesOf(array)[0];
  return TilesOf({{DType::kInt32, ShapeInWords(array.type.shape, layout)},
                  {.panel = layout.panel},
                  array.memory})[0];
}

}  // namespace

absl::StatusOr<TileKernels> TileKernels::Create(Device& device, int64_t arena_bytes,
                                                int64_t staging_bytes) {
  GP_ASSIGN_OR_RETURN(auto workspace, device.Borrow(arena_bytes, staging_bytes));
  return TileKernels(device, std::move(workspace));
}

absl::Status TileKernels::Write(const DeviceBuffer& memory, int64_t offset, int64_t size,
                                const void* from) {
  GP_RETURN_IF_ERROR(
      ClStatus(workspace_->queue.enqueueWriteBuffer(memory.buffer, CL_TRUE, offset, size, from),
               "clEnqueueWriteBuffer"));
  // A blocking write only promises that the host's memory is free again.
  return ClStatus(workspace_->queue.finish(), "clFinish");
}

absl::Status TileKernels::Read(const DeviceBuffer& memory, int64_t offset, int64_t size, void* to) {
  return ClStatus(workspace_->queue.enqueueReadBuffer(memory.buffer, CL_TRUE, offset, size, to),
                  "clEnqueueReadBuffer");
}

template <typename... Arguments>
absl::Status TileKernels::Launch(const char* name, int64_t work_items,
                                 const Arguments&... arguments) {
  if (program_() == nullptr) {
    GP_ASSIGN_OR_RETURN(program_, device_->Build(kTileProgram));
  }
  cl_int code = CL_SUCCESS;
  cl::Kernel kernel(program_, name, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateKernel"));
  for (cl_long first = 0; first < work_items; first += kLineLength * kWidestPoclLaunch) {
    absl::Status status;
    cl_uint index = 0;
    const auto set = [&](const auto&... values) {
      (status.Update(ClStatus(kernel.setArg(index++, values), "clSetKernelArg")), ...);
    };
    set(cl_long{work_items}, first, arguments...);
    GP_RETURN_IF_ERROR(status);
    const int64_t lines = std::min(CeilDiv(work_items - first, kLineLength), kWidestPoclLaunch);
    GP_RETURN_IF_ERROR(ClStatus(
        workspace_->queue.enqueueNDRangeKernel(
            kernel, cl::NullRange, cl::NDRange(kLineLength, lines), cl::NDRange(kGroupSize, 1)),
        "clEnqueueNDRangeKernel"));
    GP_RETURN_IF_ERROR(ClStatus(workspace_->queue.finish(), "clFinish"));
  }
  return absl::OkStatus();
}

absl::Status TileKernels::Copy(absl::Span<const Tile> sources, absl::Span<const Tile> targets) {
  for (const Tile& source : sources) {
    for (const Tile& target : targets) GP_RETURN_IF_ERROR(CopyTile(source, target));
  }
  return absl::OkStatus();
}

absl::Status TileKernels::CopyTile(const Tile& source, const Tile& target) {
  if (source.encoding == Encoding::kPair) {
    Tile from = source, to = target;
    from.encoding = to.encoding = Encoding::kInt64;
    GP_RETURN_IF_ERROR(CopyTile(from, to));
    from.first_bit += 64;
    to.first_bit += 64;
    return CopyTile(from, to);
  }
  const Interval rows = Overlap(source.region.rows, target.region.rows);
  Interval columns = Overlap(source.region.columns, target.region.columns);
  const bool listed = !source.columns.empty() || !target.columns.empty();
  if (listed) {
    const std::vector<cl_int2> pairs = SharedColumns(source, target, columns);
    columns.count = std::ssize(pairs);
    const auto bytes = static_cast<int64_t>(pairs.size() * sizeof(cl_int2));
    if (bytes == 0) return absl::OkStatus();
    if (pairs_ == nullptr || pairs_->bytes < bytes) {
      GP_ASSIGN_OR_RETURN(pairs_, device_->Allocate(bytes));
    }
    GP_RETURN_IF_ERROR(Write(*pairs_, 0, bytes, pairs.data()));
  }
  if (rows.count == 0 || columns.count == 0) return absl::OkStatus();
  const auto fields = [&](const Tile& tile) {
    return Fields(tile, rows.first - tile.region.rows.first,
                  listed ? 0 : columns.first - tile.region.columns.first);
  };
  cl_long16 axes = {};
  std::ranges::copy((source.reversed_axes.empty() ? target : source).reversed_axes, axes.s);
  return Launch("repack", CeilDiv(rows.count, kCopyRun) * columns.count, cl_long{rows.count},
                cl_long{columns.count}, kCopyRun, source.memory->buffer, fields(source),
                target.memory->buffer, fields(target), axes,
                (listed ? pairs_ : source.memory)->buffer, cl_int{listed});
}

absl::Status TileKernels::Survey(const Tile& tile, const DeviceBuffer& findings, bool by_column) {
  const auto [rows, columns] = tile.region;
  return Launch("survey", CeilDiv(rows.count, kSurveyRun) * columns.count, cl_long{rows.count},
                cl_long{columns.count}, kSurveyRun, tile.memory->buffer, Fields(tile),
                findings.buffer, cl_long{kRangeWords + (by_column ? columns.first : 0)},
                cl_int{by_column});
}

absl::Status TileKernels::Take(const DeviceArray& source, const DeviceBuffer& rows,
                               const DeviceArray& target) {
  const cl_long pieces = target.type.shape[0], steps = target.type.shape[1];
  const Tile from = WordsOf(source), to = WordsOf(target);
  return Launch("take", pieces * steps, pieces, steps, cl_long{from.region.columns.count},
                from.memory->buffer, Fields(from), to.memory->buffer, Fields(to), rows.buffer);
}

}  // namespace gradport
