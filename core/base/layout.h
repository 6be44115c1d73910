// How an array's elements are arranged in device memory.
#pragma once

#include <cstdint>

#include "core/base/array.h"

namespace gradport {

// The type in which elements are stored. kPlain is the array's own type. The narrow forms are used
// only where converting back gives every bit again.
enum class Form : uint8_t { kPlain, kBit, kUint8, kInt8, kInt16, kInt32, kFloat32 };

inline int BitsOf(Form form, DType dtype) {
  constexpr int kBits[] = {0, 1, 8, 8, 16, 32, 32};
  return form == Form::kPlain ? 8 * static_cast<int>(ByteSize(dtype))
                              : kBits[static_cast<int>(form)];
}

inline constexpr int kPackedWordBits = 32;

// Memory is a sequence of words. A word is one element, unless the layout is `packed`: then it has
// 32 bits, and holds neighbours on the last axis from its lowest bits up, padded with zeros.
//
// Rows (the first axis) are stored in panels of `panel` rows, each panel column by column, so
// neighbouring threads or vector lanes read neighbouring addresses. With `width` words in a row,
// word `j` of row `i` lies at
//
//   (i / panel) * panel * width + j * panel + i % panel.
//
// The last panel is padded with zeros. A panel of 1 is plain row-major order.
struct Layout {
  int64_t panel = 1;
  Form form = Form::kPlain;
  bool packed = false;  // Only for forms of under 32 bits, and always for kBit. Never for a vector.

  bool operator==(const Layout&) const = default;
};

inline int64_t ElementsInWord(Layout layout) {
  return layout.packed ? kPackedWordBits / BitsOf(layout.form, {}) : 1;
}

// The shape of the array of words.
inline Shape ShapeInWords(Shape shape, Layout layout) {
  if (layout.packed) shape.back() = CeilDiv(shape.back(), ElementsInWord(layout));
  return shape;
}

// Bounds on an array whose elements are all whole numbers, none of them -0.
struct WholeRange {
  int64_t lowest = 0, highest = 0;
};

inline int64_t FullPanel(bool gpu) { return gpu ? 32 : 8; }

// The layout of a resident array in the plain form. It depends only on the type and the kind of
// device, because the plans of several models may read the same array.
inline Layout LayoutFor(const ArrayType& type, bool gpu) {
  // Padding to whole panels adds at most an eighth.
  constexpr int64_t kMinPanels = 8;
  // Many threads share a wider row, and they read best along it.
  constexpr int64_t kMaxGpuWidth = 256;
  const int64_t panel = FullPanel(gpu);
  if (IsComplex(type.dtype) || type.shape.size() < 2 || type.shape[0] < kMinPanels * panel)
    return {};
  const int64_t width = Elements(type.shape) / type.shape[0];
  const bool wide = width > (gpu ? kMaxGpuWidth : 16 * type.shape[0]);
  return {.panel = wide || width <= 1 ? 1 : panel};
}

// A vector load that starts at the last element reads this far. Every allocation allows for it.
inline constexpr int64_t kVectorOverrunBytes = 64;

inline int64_t StoredBytes(const ArrayType& type, Layout layout) {
  Shape words = ShapeInWords(type.shape, layout);
  if (!words.empty()) words[0] = RoundUp(words[0], layout.panel);
  return Elements(words) * (layout.packed ? kPackedWordBits : BitsOf(layout.form, type.dtype)) / 8;
}

}  // namespace gradport
