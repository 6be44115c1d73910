#include "core/device/host_stream.h"

#include <algorithm>
#include <utility>

namespace gradport {

int64_t HostStream::chunk_bytes() const {
  return RoundUp(std::clamp<int64_t>(bytes() / 32, 16 << 10, 4 << 20), 16);
}

bool HostStream::Matches(Layout layout) const {
  const auto long_axes = std::ranges::count_if(type.shape, [](int64_t n) { return n > 1; });
  return bytes() == 0 ||
         (layout == Layout{.form = form} && (order == Order::kRowMajor || long_axes <= 1));
}

Region HostStream::RegionAt(int64_t offset, int64_t most_bytes) const {
  // A line is a row or a column, whichever the stream keeps together.
  const bool by_row = order == Order::kRowMajor;
  const Region whole = WholeOf(type.shape);
  const int64_t length = (by_row ? whole.columns : whole.rows).count;
  const int64_t first = offset / element_bytes();
  const int64_t most = std::min(most_bytes, bytes() - offset) / element_bytes();
  const Interval along = {first % length, std::min(most, length - first % length)};
  const Interval lines = {first / length, along.count == length ? most / length : 1};
  return by_row ? Region{lines, along} : Region{along, lines};
}

Tile HostStream::TileOf(const Region& region, std::shared_ptr<const DeviceBuffer> memory,
                        int64_t offset) const {
  const bool by_row = order == Order::kRowMajor;
  const int64_t bits = BitsOf(form, type.dtype);
  return {.memory = std::move(memory),
          .encoding = EncodingOf(form, type.dtype),
          .region = region,
          .first_bit = 8 * offset,
          .row_steps = {by_row ? region.columns.count * bits : bits},
          .column_steps = {by_row ? bits : region.rows.count * bits}};
}

}  // namespace gradport
