// Where the elements of a part of an array lie, in terms that cover every layout and order.
#pragma once

#include <memory>
#include <vector>

#include "core/device/device_array.h"

namespace gradport {

struct Interval {
  int64_t first = 0, count = 0;

  int64_t end() const { return first + count; }
};

// A rectangle of an array seen as a matrix. Its rows are the first axis, and its columns all the
// others, counted in the order of the host's bytes.
struct Region {
  Interval rows, columns;

  int64_t elements() const { return rows.count * columns.count; }
};

Region WholeOf(const Shape& shape);

// A form, with kPlain spelled out. kPair is two kInt64.
enum class Encoding { kBit, kUint8, kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64, kPair };

Encoding EncodingOf(Form form, DType dtype);

// Index `i` of an axis lies (i / group) * between + (i % group) * within bits from index 0.
struct Steps {
  int64_t between = 0;
  int64_t group = 1;  // A power of two.
  int64_t within = 0;
};

// Elements of one encoding in one buffer. The steps count from the tile's own first row and column.
struct Tile {
  std::shared_ptr<const DeviceBuffer> memory;
  Encoding encoding = Encoding::kBit;
  Region region;
  std::vector<int64_t> columns;  // If there are any, it has only these of the region's. Ascending.
  int64_t first_bit = 0;
  Steps row_steps, column_steps;
  // For arrays of rank 3 or more: the axes of the columns, if they are counted first axis fastest.
  Shape reversed_axes;
  // Likewise: `padding` unused columns follow each `last_axis` that are used.
  int64_t last_axis = 0, padding = 0;
};

// One for each block.
std::vector<Tile> TilesOf(const DeviceArray& array, Order order = Order::kRowMajor);

}  // namespace gradport
