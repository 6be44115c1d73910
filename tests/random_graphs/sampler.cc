#include "tests/random_graphs/sampler.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "tests/support/arrays.h"

namespace gradport {

Sampler::Sampler(Graph& graph, uint64_t seed, Scale scale)
    : graph_(graph), random_(seed), rough_(OneIn(4)), has_loops_(scale == Scale::kLoops) {
  if (has_loops_) scale = Scale::kTiny;
  max_elements_ = scale == Scale::kTiny ? 200 : (scale == Scale::kSmall ? 4000 : 300000);
  int64_t rows = 0;
  int64_t columns = 0;
  do {
    if (scale == Scale::kTiny) {
      rows = Pick({1, 2, 3, 4, 5, 7, 9, 11});
      columns = Pick({1, 2, 3, 4, 5});
    } else {
      rows = Pick({1,   2,   7,   8,   9,    31,   32,   33,   63,   65,   97,
                   255, 256, 257, 521, 1023, 1025, 2053, 4095, 4099, 10007});
      columns = Pick({1, 2, 3, 3, 5, 7, 8, 9, 13, 17, 31, 33, 64, 65, 127, 257, 1000, 2000});
    }
    if (OneIn(5)) columns = rows;
  } while (rows * columns > max_elements_);
  sizes_ = {rows, columns, Pick({1, 2, 3, 3, 5, 8}), Pick({2, 3, 4})};
  if (OneIn(12)) sizes_[Below(3)] = 0;
}

Axes Sampler::Shuffled(Axes axes) {
  for (int k = 1; k < axes.size(); ++k) std::swap(axes[k], axes[Below(k + 1)]);
  return axes;
}

int64_t Sampler::Size() { return sizes_[Pick({0, 1, 1, 2, 2, 3})]; }

DType Sampler::FloatType() { return rough_ && !OneIn(4) ? DType::kFloat32 : DType::kFloat64; }

DType Sampler::AnyType() {
  return OneIn(5) ? Pick({DType::kBool, DType::kInt32, DType::kInt64}) : FloatType();
}

Value Sampler::Earlier() {
  return OneIn(3) ? results_[Below(std::ssize(results_))] : results_.back();
}

Value Sampler::EarlierFloat(int min_rank) {
  const Value result = Earlier();
  Require(result.rank() >= min_rank);
  return IsFloat(result.dtype()) ? result : Cast(result, FloatType());
}

Value Sampler::Partner(const Shape& shape) {
  const Value earlier = results_[Below(std::ssize(results_))];
  // Axes of one size are interchangeable, so a square matrix may meet its own transpose.
  Axes free = Shuffled(AllAxes(static_cast<int>(shape.size())));
  Axes axes;
  for (const int64_t size : earlier.shape()) {
    const auto* match = std::ranges::find(free, size, [&](int axis) { return shape[axis]; });
    if (match == free.end()) break;
    axes.push_back(*match);
    free.erase(match);
  }
  if (axes.size() == earlier.rank() && !OneIn(3)) return BroadcastInto(earlier, shape, axes);

  if (OneIn(8)) return Full(graph_, Pick({0.0, 1.0, -1.0, 2.0, 0.75}), {AnyType(), shape});
  axes.clear();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (OneIn(2)) axes.push_back(axis);
  }
  if (axes.size() == 1 && OneIn(6)) return Apply("remainder", Iota(graph_, shape, axes[0]), 3);
  return BroadcastInto(Leaf({AnyType(), SizesAt(shape, axes)}), shape, axes);
}

Value Sampler::Leaf(const ArrayType& type, double low, double high) {
  Require(Elements(type.shape) <= max_elements_);
  if (IsInteger(type.dtype) && low < 0) std::tie(low, high) = std::pair(-3, 4);
  HostArray array = RandomArray(type, random_, low, high);
  if (Elements(type.shape) <= 64 && OneIn(8)) return Literal(graph_, std::move(array));
  // As in a model, what has rows is usually data.
  const bool has_rows = !type.shape.empty() && type.shape[0] == sizes_[0];
  const bool fixed = has_rows ? !OneIn(3) : OneIn(5);
  return Bind("x", std::move(array), fixed);
}

Value Sampler::FirstLeaf() {
  Shape shape = {sizes_[0], sizes_[1]};
  if (OneIn(5)) shape.pop_back();
  while (shape.size() < 4 && OneIn(4) && Elements(shape) * 8 <= max_elements_) {
    shape.insert(shape.begin() + Below(std::ssize(shape) + 1), sizes_[2 + Below(2)]);
  }
  return Bind("x", RandomArray({FloatType(), shape}, random_), OneIn(2));
}

Value Sampler::Indices(const Shape& shape, int64_t limit) {
  const ArrayType type = {Pick({DType::kInt32, DType::kInt64}), shape};
  const auto high = static_cast<double>(limit);
  // Some are skewed towards one index, and some reach past the end, where they are clamped.
  const Value indices = Leaf(type, 0, Pick({high, high, high, 1.2, high + 2}));
  return OneIn(6) ? Apply("remainder", 7 * indices, Integer(graph_, limit + 1)) - 1 : indices;
}

Value Sampler::Bind(const std::string& prefix, HostArray array, bool fixed) {
  const std::string name = absl::StrCat(prefix, arrays_.size());
  const Value input = Input(graph_, name, array.type, fixed);
  arrays_[name] = std::move(array);
  return input;
}

}  // namespace gradport
