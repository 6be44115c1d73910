#include "core/plan/column_blocks.h"

#include <algorithm>
#include <map>

#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/take.h"
#include "core/graph/traverse.h"
#include "core/plan/large_product.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

using Positions = std::vector<int64_t>;

// A node that is made, element by element, from a matrix in blocks.
struct Split {
  int rows = -1, columns = -1;  // Its axes. It may have a single row.
  Value source;                 // The matrix, or the view of it, that says where the blocks are.
};

// One row of a literal, since the planner takes a long vector for rows of data.
Value ListOf(Graph& graph, const Positions& positions) {
  return KeepAxes(Literal(graph, HostArray::FromIntegers({1, std::ssize(positions)}, positions)),
                  {1});
}

class Splitter {
 public:
  Splitter(const absl::flat_hash_map<Value, std::vector<BlockNode>>& blocks,
           const DeviceFacts& device)
      : device_(device), blocks_(blocks) {
    for (const auto& [matrix, unused] : blocks) splits_[matrix] = {0, 1, matrix};
  }

  Value Visit(Value node) {
    for (int by = 0; by < node->operands.size(); ++by) {
      const Value operand = node->operands[by];
      if (!splits_.contains(operand)) continue;
      if (node->kind == Kind::kView && IsStored(operand)) return VisitView(node);
      const Split split = splits_.at(operand);
      const Axes images = ImagesOf(node, by);
      const Split own{split.rows < 0 ? -1 : images[split.rows], images[split.columns],
                      split.source};
      searches_ |= IsExtreme(node) && IsFloat(node.dtype()) && !IsStored(Underlying(operand));
      if (node->kind == Kind::kReduce && std::min(own.rows, own.columns) < 0)
        return AsLargeProduct(node, device_) ? node : ReduceEach(node, split);
      if (own.columns >= 0) splits_.emplace(node, own);
    }
    return node;
  }

  // An extreme is found again by comparison, so its terms must not be computed in two ways.
  bool searches() const { return searches_; }

 private:
  // The same view of each block that it reaches.
  Value VisitView(Value view) {
    const auto [axis, start, step] = view->as<Window>()[1];
    const int rows = view->as<Window>()[0].axis;
    if (step != 1 || (axis >= 0 && axis == rows)) return view;
    const int64_t count = axis < 0 ? 1 : view.shape()[axis];
    std::vector<BlockNode> viewed;
    for (const auto& [columns, block] : blocks_.at(view->operands[0])) {
      const auto first = std::ranges::lower_bound(columns, start);
      Positions positions(first, std::ranges::lower_bound(columns, start + count));
      if (positions.empty()) continue;
      for (int64_t& position : positions) position -= start;
      Shape shape = view.shape();
      if (axis >= 0) shape[axis] = std::ssize(positions);
      Window window = view->as<Window>();
      window[1].start = first - columns.begin();
      viewed.push_back({positions, View(block, shape, window)});
    }
    if (viewed.size() == 1) return viewed[0].array;
    blocks_[view] = std::move(viewed);
    splits_[view] = {rows, axis, view};
    return view;
  }

  Value Take(Value node, int axis, const Positions& positions) {
    const auto given = [this, positions](Value below, int along) {
      if (const auto found = blocks_.find(below);
          found != blocks_.end() && splits_.at(below).columns == along) {
        const auto block = std::ranges::find(found->second, positions, &BlockNode::positions);
        if (block != found->second.end()) return block->array;
      }
      const int64_t count = std::ssize(positions);
      const bool is_run = positions.back() - positions.front() + 1 == count;
      return is_run && !TakesFromOperands({below, along})
                 ? Slice(below, along, positions.front(), count)
                 : Value();
    };
    auto taker = takers_.find(positions);
    if (taker == takers_.end())
      taker = takers_.try_emplace(positions, ListOf(node.graph(), positions), given).first;
    return taker->second.Take(node, axis);
  }

  Value ReduceEach(Value node, const Split& split) {
    const auto& [op, axes] = node->as<Reduction>();
    std::vector<Value> results;
    Positions places(node->operands[0].shape()[split.columns]);  // Of each column, in the results.
    int64_t place = 0;
    for (const BlockNode& block : blocks_.at(split.source)) {
      results.push_back(Reduce(op, Take(node->operands[0], split.columns, block.positions), axes));
      for (int64_t position : block.positions) places[position] = place++;
    }
    if (const int axis = ImagesOf(node, 0)[split.columns]; axis >= 0)
      return GatherAlong(Concatenate(results, axis), axis, ListOf(node.graph(), places));
    Value total;
    for (Value result : results)
      total = total ? Map(CombiningOp(op).name, {total, result}) : result;
    return total;
  }

  const DeviceFacts& device_;
  absl::flat_hash_map<Value, std::vector<BlockNode>> blocks_;  // Of the matrices and their views.
  absl::flat_hash_map<Value, Split> splits_;
  std::map<Positions, Taker> takers_;
  bool searches_ = false;
};

}  // namespace

std::vector<Value> ReadColumnBlocks(
    absl::Span<const Value> roots, const absl::flat_hash_map<Value, std::vector<BlockNode>>& blocks,
    const DeviceFacts& device) {
  Splitter splitter(blocks, device);
  const std::vector<Value> split =
      Rewrite(roots, [&](Value /*old*/, Value node) { return splitter.Visit(node); });
  return splitter.searches() ? std::vector(roots.begin(), roots.end()) : split;
}

}  // namespace gradport
