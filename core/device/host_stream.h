// Cuts the bytes of an upload or download into regions, which are transferred one after another.
#pragma once

#include <memory>

#include "core/device/tile.h"

namespace gradport {

// An array as a stream of bytes on the host. All offsets and sizes are in bytes of that stream.
struct HostStream {
  ArrayType type;
  Order order = Order::kRowMajor;
  Form form = Form::kPlain;

  int64_t element_bytes() const { return BitsOf(form, type.dtype) / 8; }
  int64_t bytes() const { return Elements(type.shape) * element_bytes(); }
  int64_t BytesOf(const Region& region) const { return region.elements() * element_bytes(); }

  // How many bytes pass through host memory at a time. A chunk is small compared with the array,
  // since it may need device memory too.
  int64_t chunk_bytes() const;
  // Whether a device array in this layout has exactly the stream's bytes, and so needs no
  // repacking.
  bool Matches(Layout layout) const;

  // The largest region that starts at `offset` in the stream and takes at most `most_bytes`.
  Region RegionAt(int64_t offset, int64_t most_bytes) const;
  // Describes such a region, once its bytes have been copied unchanged to `offset` in `memory`.
  Tile TileOf(const Region& region, std::shared_ptr<const DeviceBuffer> memory,
              int64_t offset = 0) const;
};

}  // namespace gradport
