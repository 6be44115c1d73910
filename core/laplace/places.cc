#include "core/laplace/places.h"

#include <algorithm>
#include <numeric>

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"

namespace gradport::laplace {
namespace {

constexpr int kNoAxis = WindowAxis::kNoAxis;
constexpr int kDeepestOnHost = 16;

int PositionIn(const Axes& axes, int axis) {
  return static_cast<int>(absl::c_find(axes, axis) - axes.begin());
}

// For each element of a view, its position in the operand.
std::vector<int64_t> PositionsOf(Value view) {
  std::vector<std::vector<int64_t>> lists = {{0}};
  for (const int64_t size : view.shape()) lists.emplace_back(size);
  int64_t stride = 1;
  for (int k = view->operands[0].rank(); k-- > 0; stride *= view->operands[0].shape()[k]) {
    const auto [axis, start, step] = view->as<Window>()[k];
    lists[0][0] += start * stride;
    for (int64_t i = 0; axis != kNoAxis && i < view.shape()[axis]; ++i)
      lists[axis + 1][i] += i * step * stride;
  }
  return OuterSums(lists);
}

}  // namespace

bool Coordinate::Varies(int axis) const {
  return table ? VariesAlong(table, axis) : line.axis == axis;
}

Place Everywhere(const Shape& shape, int first) {
  Place place(shape.size());
  for (int k = 0; k < shape.size(); ++k) place[k].line.axis = shape[k] == 1 ? kNoAxis : first + k;
  return place;
}

Coordinate CoordinateFrom(Value integers) {
  if (integers->kind == Kind::kIota) return {{.axis = 0}};
  if (integers->kind == Kind::kView && integers->operands[0]->kind == Kind::kIota)
    return {integers->as<Window>()[0]};
  return {.table = integers};
}

Value ToValue(Graph& graph, const Coordinate& coordinate, const Shape& space) {
  if (coordinate.table) return coordinate.table;
  const auto [axis, start, step] = coordinate.line;
  if (axis == kNoAxis) return BroadcastTo(Integer(graph, start), space);
  const int64_t highest = std::max(start, start + step * (space[axis] - 1));
  return View(Iota(graph, {highest + 1}, 0), space, {coordinate.line});
}

// The gather's indices keep only the axes along which they vary, and lines along other axes become
// a view of its table. So u[g, :] comes out as it is written, which the planner handles best.
Value Pick(Value array, const Shape& space, Place place) {
  if (array->kind == Kind::kView) {
    place = ThroughView(array, space, place);
    array = array->operands[0];
  }
  Axes listed, free;
  for (int axis = 0; axis < space.size(); ++axis) {
    const auto looks_up = [&](const Coordinate& c) { return c.table && c.Varies(axis); };
    if (std::ranges::any_of(place, looks_up)) {
      listed.push_back(axis);
    } else if (std::ranges::any_of(place, [&](const Coordinate& c) { return c.Varies(axis); })) {
      free.push_back(axis);
    }
  }
  Window window(place.size());
  Shape shape;
  std::vector<Value> indices;
  for (size_t k = 0; k < place.size(); ++k) {
    if (!place[k].table && !absl::c_linear_search(listed, place[k].line.axis)) continue;
    window[k].axis = static_cast<int>(shape.size());
    shape.push_back(array.shape()[k]);
    indices.push_back(KeepAxes(ToValue(array.graph(), place[k], space), listed));
  }
  for (size_t k = 0; k < place.size(); ++k) {
    if (window[k].axis != kNoAxis) continue;
    window[k] = place[k].line;
    if (window[k].axis != kNoAxis)
      window[k].axis = static_cast<int>(indices.size()) + PositionIn(free, window[k].axis);
  }
  const Value table = View(array, Joined(shape, SizesAt(space, free)), window);
  listed.insert(listed.end(), free.begin(), free.end());
  return BroadcastInto(indices.empty() ? table : Gather(table, indices), space, listed);
}

Place ThroughView(Value view, const Shape& space, const Place& place) {
  Place inner;
  for (const auto& [axis, start, step] : view->as<Window>()) {
    if (axis == kNoAxis) {
      inner.push_back({{.start = start}});
      continue;
    }
    const auto& [line, table] = place[axis];
    if (start == 0 && step == 1) {
      inner.push_back(place[axis]);
    } else if (!table) {
      inner.push_back(
          {{line.axis, start + step * line.start, line.axis == kNoAxis ? 1 : step * line.step}});
    } else {
      Integers moved = Zeros(view.shape()[axis]);
      for (int64_t i = 0; i < moved.size(); ++i) moved[i] = static_cast<int32_t>(start + step * i);
      inner.push_back(LookUp(view.graph(), {std::ssize(moved)}, moved, space, {place[axis]}));
    }
  }
  return inner;
}

Integers Zeros(int64_t size) {
  constexpr int64_t kLongest = int64_t{1} << 30;
  if (size <= kLongest) return Integers(size);
  throw GraphError{absl::ResourceExhaustedError(absl::StrCat(
      "the effects to integrate out are read at ", size, " places, and the limit is ", kLongest))};
}

Value IntegerTable(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements) {
  return Literal(graph, {{DType::kInt32, shape},
                         {reinterpret_cast<const char*>(elements.data()), elements.size() * 4}});
}

Coordinate LookUp(Graph& graph, const Shape& shape, absl::Span<const int32_t> elements,
                  const Shape& space, const Place& place) {
  int64_t position = 0;
  for (size_t k = 0; k < place.size(); ++k) {
    if (place[k].table || place[k].line.axis != kNoAxis)
      return {.table = Pick(IntegerTable(graph, shape, elements), space, place)};
    position = position * shape[k] + place[k].line.start;
  }
  return {{.start = elements[position]}};
}

std::vector<int64_t> OuterSums(absl::Span<const std::vector<int64_t>> lists) {
  std::vector<int64_t> sums = {0};
  for (const std::vector<int64_t>& list : lists) {
    std::vector<int64_t> longer;
    longer.reserve(sums.size() * list.size());
    for (const int64_t sum : sums) {
      for (const int64_t number : list) longer.push_back(sum + number);
    }
    sums = std::move(longer);
  }
  return sums;
}

Integers Tables::Clamped(Value table, int64_t size, int depth) {
  Integers elements = *Contents(table, depth);
  for (int32_t& element : elements)
    element = static_cast<int32_t>(std::clamp<int64_t>(element, 0, size - 1));
  return elements;
}

std::shared_ptr<const Integers> Tables::Contents(Value table, int depth) {
  if (const auto found = evaluated_.find(table); found != evaluated_.end()) return found->second;
  const auto contents = std::make_shared<Integers>(Zeros(table.elements()));
  const bool rearranges = table->kind == Kind::kView || table->kind == Kind::kGather;
  if (const std::optional<Constant> constant = UniformConstant(table)) {
    std::ranges::fill(*contents, static_cast<int32_t>(constant->integer));
  } else if (table->kind == Kind::kIota) {
    std::iota(contents->begin(), contents->end(), 0);
  } else if (!rearranges || depth == kDeepestOnHost) {
    const bool at_hand = table->kind == Kind::kLiteral && table.dtype() == DType::kInt32;
    const HostArray computed = at_hand ? HostArray() : evaluate_(Cast(table, DType::kInt32));
    const auto elements = (at_hand ? *table->as<LiteralInfo>() : computed).elements<int32_t>();
    std::copy(elements.begin(), elements.end(), contents->begin());
    evaluated_.emplace(table, contents);
  } else if (table->kind == Kind::kView) {
    const auto source = Contents(table->operands[0], depth + 1);
    std::ranges::transform(PositionsOf(table), contents->begin(),
                           [&](int64_t position) { return (*source)[position]; });
  } else {
    const Value operand = table->operands[0];
    const auto source = Contents(operand, depth + 1);
    std::vector<int64_t> slots(table->operands[1].elements());
    for (size_t k = 1; k < table->operands.size(); ++k) {
      const int64_t size = operand.shape()[k - 1];
      const Integers index = Clamped(table->operands[k], size, depth + 1);
      for (size_t i = 0; i < slots.size(); ++i) slots[i] = slots[i] * size + index[i];
    }
    const int64_t width = table.elements() / std::ssize(slots);
    for (size_t i = 0; i < slots.size(); ++i)
      std::copy_n(source->begin() + slots[i] * width, width, contents->begin() + i * width);
  }
  return contents;
}

}  // namespace gradport::laplace
