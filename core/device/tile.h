// Describes where the elements of a rectangle of an array lie in memory, for any layout and order.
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

// How one element is stored. Unlike Form, it names the actual type in place of kPlain. kPair is a
// complex128, which is copied as two kInt64.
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
  // If not empty, the tile has only these columns of the region. Ascending.
  std::vector<int64_t> columns;
  int64_t first_bit = 0;
  Steps row_steps, column_steps;
  // For a column-major stream of an array with three or more axes: the sizes of all axes but the
  // first. The columns are then numbered with the first of these axes moving fastest.
  Shape reversed_axes;
  // For an array with three or more axes: after every `last_axis` columns come `padding` unused
  // ones.
  int64_t last_axis = 0, padding = 0;
};

// Returns a tile for each column block, or one tile for an array that has no column blocks.
std::vector<Tile> TilesOf(const DeviceArray& array, Order order = Order::kRowMajor);

}  // namespace gradport
