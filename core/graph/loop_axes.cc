#include "core/graph/loop_axes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

Axes ThroughReshape(const Shape& from, const Shape& to) {
  Axes images(from.size(), kMoved);
  int64_t before = 1;
  for (int k = 0; k < from.size(); before *= from[k++]) {
    int64_t before_image = 1;
    for (int image = 0; image < to.size(); before_image *= to[image++]) {
      if (before_image == before && to[image] == from[k]) images[k] = image;
    }
  }
  return images;
}

// A gather's table, or a scatter's destination, has the indexed axes and then those of one slot.
Axes ThroughIndexing(Value node, int by) {
  const int indexed = static_cast<int>(node->operands.size()) - 1;
  const int listed = node->operands[1].rank();
  const bool gathers = node->kind == Kind::kGather;
  if (by > 0) return gathers ? AllAxes(listed) : Axes(listed, kReduced);
  Axes images(gathers ? indexed : listed, gathers ? kMoved : kReduced);
  for (int axis = gathers ? listed : indexed; axis < node.rank(); ++axis) images.push_back(axis);
  return images;
}

int Find(std::vector<int>& parents, int axis) {
  while (parents[axis] != axis) axis = parents[axis] = parents[parents[axis]];
  return axis;
}

}  // namespace

Axes ImagesOf(Value node, int by) {
  const Shape& from = node->operands[by].shape();
  Axes images(from.size(), kMoved);
  switch (node->kind) {
    case Kind::kView:
      for (int k = 0; k < from.size(); ++k) {
        const auto& window = node->as<Window>();
        if (IsAligned(window, k, from, node.shape())) images[k] = window[k].axis;
      }
      return images;
    case Kind::kEmbed:
      for (int k = 0; k < node.rank(); ++k) {
        const auto& window = node->as<Window>();
        if (IsAligned(window, k, node.shape(), from)) images[window[k].axis] = k;
      }
      return images;
    case Kind::kReshape:
      return ThroughReshape(from, node.shape());
    case Kind::kReduce: {
      const Axes kept = OtherAxes(static_cast<int>(from.size()), node->as<Reduction>().axes);
      std::ranges::fill(images, kReduced);
      for (int k = 0; k < kept.size(); ++k) images[kept[k]] = k;
      return images;
    }
    case Kind::kGather:
    case Kind::kScatterAdd:
      return ThroughIndexing(node, by);
    case Kind::kCheck:
      return by == 0 ? AllAxes(node.rank()) : Axes(from.size(), kReduced);
    case Kind::kMap:
    case Kind::kJoin:
    case Kind::kScan:
    case Kind::kCholesky:
    case Kind::kTriangularSolve:
      for (int k = 0; k < from.size(); ++k) images[k] = from[k] == node.shape()[k] ? k : kMoved;
      // The columns of a solve's triangle are its rows again, not the columns of the solution.
      if (node->kind == Kind::kTriangularSolve && by == 0) images.back() = kReduced;
      return images;
    case Kind::kInput:
    case Kind::kLiteral:
    case Kind::kConstant:
    case Kind::kIota:
    case Kind::kLoop:
      break;
  }
  return images;
}

bool IsAligned(const Window& window, int k, const Shape& windowed, const Shape& other) {
  const auto [axis, start, step] = window[k];
  return axis != WindowAxis::kNoAxis && start == 0 && step == 1 && other[axis] == windowed[k];
}

LoopAxes::LoopAxes(absl::Span<const Value> roots) {
  const std::vector<Value> order = TopologicalOrder(roots);
  std::vector<int> moved;
  for (Value node : order) {
    const int first = static_cast<int>(loops_.size());
    first_axis_.emplace(node, first);
    loops_.resize(first + node.rank());
    std::iota(loops_.begin() + first, loops_.end(), first);
    for (int by = 0; by < node->operands.size(); ++by) {
      // Equal constants are one node wherever they stand, so they would join unrelated loops.
      const Value operand = node->operands[by];
      if (operand->weak) continue;
      const Axes images = ImagesOf(node, by);
      for (int k = 0; k < operand.rank(); ++k) {
        const int axis = first_axis_.at(operand) + k;
        if (operand.shape()[k] == 1) continue;
        if (images[k] == kMoved) moved.push_back(axis);
        if (images[k] >= 0) loops_[Find(loops_, first + images[k])] = Find(loops_, axis);
      }
    }
  }
  for (int axis = 0; axis < loops_.size(); ++axis) loops_[axis] = Find(loops_, axis);

  facts_.resize(loops_.size());
  for (int axis : moved) facts_[loops_[axis]].moved = true;
  // A loop that no stored array has takes the largest computed one for its table.
  std::vector<std::pair<bool, int64_t>> tables(loops_.size());
  for (Value node : order) {
    const std::pair table{IsStored(node), node.elements()};
    for (int k = 0; k < node.rank(); ++k) {
      const int loop = LoopOf(node, k);
      Facts& facts = facts_[loop];
      facts.extent = node.shape()[k];
      facts.of_argument |= node->kind == Kind::kInput && !node->fixed;
      for (int before = 0; before < k; ++before) facts.repeated |= LoopOf(node, before) == loop;
      if (table <= tables[loop]) continue;
      tables[loop] = table;
      facts.leads = k == 0;
    }
  }
}

int LoopAxes::RowAxis(Value node) const {
  // Tables have their rows first, even when they are somewhat wider than long.
  constexpr int64_t kFewestRows = 32;
  constexpr int64_t kLeadingBonus = 16;
  const auto rank = [&](int axis) {
    const Facts& facts = FactsOf(LoopOf(node, axis));
    return facts.extent * (facts.leads && facts.extent >= kFewestRows ? kLeadingBonus : 1);
  };
  return std::ranges::max(AllAxes(node.rank()), {}, rank);
}

}  // namespace gradport
