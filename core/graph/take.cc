#include "core/graph/take.h"

#include <algorithm>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

constexpr int kAbsent = -1;

// For each operand, its axis that is `axis` of the node, or kAbsent. Nothing where taking ends.
std::optional<Axes> OperandAxes(Value node, int axis) {
  if (node->kind == Kind::kCheck) {
    const Shape& tested = node->operands[1].shape();
    const int own = axis - node.rank() + static_cast<int>(tested.size());
    if (BroadcastShapes(tested, node.shape()) != node.shape()) return {};
    Axes axes(node->operands.size(), own >= 0 && tested[own] == node.shape()[axis] ? own : kAbsent);
    axes[0] = axis;
    return axes;
  }
  constexpr Kind kPassing[] = {Kind::kMap,  Kind::kView,   Kind::kEmbed, Kind::kReshape,
                               Kind::kJoin, Kind::kReduce, Kind::kGather};
  if (!absl::c_linear_search(kPassing, node->kind)) return {};
  Axes axes;
  int found = 0;
  for (int by = 0; by < node->operands.size(); ++by) {
    const Axes images = ImagesOf(node, by);
    const auto* image = absl::c_find(images, axis);
    axes.push_back(image == images.end() ? kAbsent : static_cast<int>(image - images.begin()));
    found += axes.back() != kAbsent;
  }
  if (node->kind == Kind::kView)
    return std::ranges::count(node->as<Window>(), axis, &WindowAxis::axis) == found
               ? std::optional(axes)
               : std::nullopt;
  if (node->kind == Kind::kEmbed && found > 0 &&
      std::ranges::count(node->as<Window>(), axes[0], &WindowAxis::axis) > 1)
    return {};  // A diagonal.
  return found > 0 ? std::optional(axes) : std::nullopt;
}

// A window after `count` axes have replaced `from` among those that it maps from, and `to` among
// its own entries.
Window Widened(const Window& window, int from, int to, int count) {
  Window widened;
  for (int k = 0; k < window.size(); ++k) {
    WindowAxis entry = window[k];
    if (from != kAbsent && entry.axis > from) entry.axis += count - 1;
    for (int copy = 0; copy < (k == to ? count : 1); ++copy, ++entry.axis) widened.push_back(entry);
  }
  return widened;
}

}  // namespace

std::vector<NodeAxis> TakenFrom(absl::Span<const NodeAxis> roots,
                                absl::FunctionRef<bool(const NodeAxis&)> is_known) {
  absl::flat_hash_set<NodeAxis> seen;
  std::vector<NodeAxis> order;
  for (std::vector<NodeAxis> pending(roots.begin(), roots.end()); !pending.empty();) {
    const NodeAxis place = pending.back();
    pending.pop_back();
    if (!seen.insert(place).second || is_known(place)) continue;
    order.push_back(place);
    const Axes axes = OperandAxes(place.first, place.second).value_or(Axes{});
    for (size_t by = 0; by < axes.size(); ++by) {
      if (axes[by] != kAbsent) pending.emplace_back(place.first->operands[by], axes[by]);
    }
  }
  std::ranges::sort(order, {},
                    [](const NodeAxis& place) { return std::pair(place.first->id, place.second); });
  return order;
}

bool TakesFromOperands(const NodeAxis& place) {
  return OperandAxes(place.first, place.second).has_value();
}

Value GatherAlong(Value node, int axis, Value positions) {
  Axes to_front = OtherAxes(node.rank(), {axis});
  to_front.insert(to_front.begin(), axis);
  const Value gathered = Gather(Transpose(node, to_front), {positions});
  Axes back = AllAxes(gathered.rank());
  std::rotate(back.begin(), back.begin() + positions.rank(),
              back.begin() + positions.rank() + axis);
  return Transpose(gathered, back);
}

Value Taker::Take(Value node, int axis) {
  const auto is_known = [&](const NodeAxis& place) {
    if (taken_.contains(place)) return true;
    const Value given = given_(place.first, place.second);
    return given && taken_.emplace(place, given).second;
  };
  for (const auto& [below, along] : TakenFrom({{node, axis}}, is_known)) {
    const OnBehalfOf origin(below);
    const Value taken = FromOperands(below, along);
    taken_.emplace(NodeAxis{below, along}, taken);
  }
  return taken_.at({node, axis});
}

Value Taker::FromOperands(Value node, int axis) const {
  const std::optional<Axes> axes = OperandAxes(node, axis);
  if (!axes) return GatherAlong(node, axis, positions_);
  std::vector<Value> operands(node->operands.begin(), node->operands.end());
  for (size_t by = 0; by < operands.size(); ++by) {
    if ((*axes)[by] != kAbsent) operands[by] = taken_.at({operands[by], (*axes)[by]});
  }
  Shape shape = node.shape();
  shape.insert(shape.erase(shape.begin() + axis), positions_.shape().begin(),
               positions_.shape().end());
  const int count = positions_.rank(), own = axes->front();
  const auto moved = [&](int k) { return k > own ? k + count - 1 : k; };

  if (node->kind == Kind::kView)
    return View(operands[0], shape, Widened(node->as<Window>(), axis, own, count));
  if (node->kind == Kind::kEmbed)
    return Embed(operands[0], shape, Widened(node->as<Window>(), own, axis, count));
  if (node->kind == Kind::kReshape) return Reshape(operands[0], shape);
  if (node->kind == Kind::kJoin) return Concatenate(operands, moved(node->as<JoinInfo>().axis));
  if (node->kind == Kind::kCheck) {
    return node.graph().Intern(
        {Kind::kCheck, node.dtype(), shape, {operands.begin(), operands.end()}, node->info});
  }
  if (node->kind != Kind::kReduce) return Rebuild(node, operands);
  Axes reduced = node->as<Reduction>().axes;
  std::ranges::transform(reduced, reduced.begin(), moved);
  return Reduce(node->as<Reduction>().op, operands[0], reduced);
}

}  // namespace gradport
