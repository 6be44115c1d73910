// How the stream of an array's bytes is cut into regions, which go to or from the device in turn.
#pragma once

#include <memory>

#include "core/device/tile.h"

namespace gradport {

// An array as the host sees it. Offsets and sizes count its bytes.
struct HostStream {
  ArrayType type;
  Order order = Order::kRowMajor;
  Form form = Form::kPlain;

  int64_t element_bytes() const { return BitsOf(form, type.dtype) / 8; }
  int64_t bytes() const { return Elements(type.shape) * element_bytes(); }
  int64_t BytesOf(const Region& region) const { return region.elements() * element_bytes(); }

  // What passes through host memory at a time. Small beside the array, since a chunk may take
  // device memory too.
  int64_t chunk_bytes() const;
  // Whether an array in this layout holds just the stream's bytes.
  bool Matches(Layout layout) const;

  // The largest region of at most `most_bytes` that the stream fills from `offset` on.
  Region RegionAt(int64_t offset, int64_t most_bytes) const;
  // The bytes of such a region, as they lie in `memory` from `offset` on.
  Tile TileOf(const Region& region, std::shared_ptr<const DeviceBuffer> memory,
              int64_t offset = 0) const;
};

}  // namespace gradport
