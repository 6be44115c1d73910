#include "core/device/tile.h"

namespace gradport {
namespace {

Tile TileOf(const DeviceArray& array, Order order) {
  const auto& [dtype, shape] = array.type;
  const Layout layout = array.layout;
  const int64_t bits = BitsOf(layout.form, dtype);
  const int64_t in_word = ElementsInWord(layout);
  const int64_t word_bits = bits * in_word;
  const int64_t words = WholeOf(ShapeInWords(shape, layout)).columns.count;
  Tile tile{.memory = array.memory,
            .encoding = EncodingOf(layout.form, dtype),
            .region = WholeOf(shape),
            .row_steps = {layout.panel * words * word_bits, layout.panel, word_bits},
            .column_steps = {layout.panel * word_bits, in_word, bits}};
  if (shape.size() > 2) {
    if (order == Order::kColumnMajor) tile.reversed_axes.assign(shape.begin() + 1, shape.end());
    tile.last_axis = shape.back();
    tile.padding = RoundUp(shape.back(), in_word) - shape.back();
  }
  return tile;
}

}  // namespace

Region WholeOf(const Shape& shape) {
  if (shape.empty()) return {{0, 1}, {0, 1}};
  return {{0, shape[0]}, {0, Elements(Shape(shape.begin() + 1, shape.end()))}};
}

Encoding EncodingOf(Form form, DType dtype) {
  using enum Encoding;
  constexpr Encoding kOfType[] = {kUint8, kInt32, kInt64, kFloat32, kFloat64, kInt64, kPair};
  const Encoding of_form[] = {
      kOfType[static_cast<int>(dtype)], kBit, kUint8, kInt8, kInt16, kInt32, kFloat32};
  return of_form[static_cast<int>(form)];
}

std::vector<Tile> TilesOf(const DeviceArray& array, Order order) {
  if (array.blocks.empty()) return {TileOf(array, order)};
  std::vector<Tile> tiles;
  for (const ColumnBlock& block : array.blocks) {
    Tile& tile = tiles.emplace_back(TileOf(*block.array, order));
    tile.region = WholeOf(array.type.shape);
    tile.columns = block.columns;
  }
  return tiles;
}

}  // namespace gradport
