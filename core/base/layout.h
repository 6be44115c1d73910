// How an array's elements are arranged in device memory.
#pragma once

#include <cstdint>

#include "core/base/array.h"

namespace gradport {

// Rows (the first axis) are stored in panels of `panel` rows, each panel column by column, so
// neighbouring threads or vector lanes read neighbouring addresses. With `width` elements in a
// row, element `j` of row `i` lies at
//
//   (i / panel) * panel * width + j * panel + i % panel.
//
// The last panel is padded with zeros. A panel of 1 is plain row-major order.
struct Layout {
  int64_t panel = 1;

  bool operator==(const Layout&) const = default;
};

// The layout of a resident array. It depends on nothing else, because plans share arrays.
inline Layout LayoutFor(const ArrayType& type, bool gpu) {
  // Padding to whole panels adds at most an eighth.
  constexpr int64_t kMinPanels = 8;
  // Many threads share a wider row, and they read best along it.
  constexpr int64_t kMaxGpuWidth = 256;
  const int64_t panel = gpu ? 32 : 8;
  if (IsComplex(type.dtype) || type.shape.size() < 2 || type.shape[0] < kMinPanels * panel)
    return {};
  const int64_t width = Elements(type.shape) / type.shape[0];
  const bool wide = width > (gpu ? kMaxGpuWidth : 16 * type.shape[0]);
  return {.panel = wide || width <= 1 ? 1 : panel};
}

// A vector load that starts at the last element reads this far. Every allocation allows for it.
inline constexpr int64_t kVectorOverrunBytes = 64;

inline int64_t StoredBytes(ArrayType type, Layout layout) {
  if (!type.shape.empty()) type.shape[0] = RoundUp(type.shape[0], layout.panel);
  return type.bytes();
}

}  // namespace gradport
