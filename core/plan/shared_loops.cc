#include "core/plan/shared_loops.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/builder.h"

namespace gradport {
namespace {

// The nodes that a kernel wants to hold for each row, because to compute them again costs much.
absl::flat_hash_set<Value> WantedNodes(const Analysis& analysis) {
  absl::flat_hash_set<Value> wanted;
  for (Value node : analysis.order) {
    const Traits& own = analysis.traits.at(node);
    if (node.rank() > 1 && !own.small && !own.loaded() && !own.product &&
        (IsReduction(node) || own.reused || own.pinned))
      wanted.insert(node);
    if (own.product != node) continue;
    for (Value factor : node->operands[0]->operands) wanted.erase(Underlying(factor));
  }
  return wanted;
}

// The loops of a node other than its rows, and other than a second axis along the rows.
std::vector<int> InnerLoops(const LoopAxes& axes, Value node) {
  std::vector<int> loops;
  for (int axis = 0; axis < node.rank(); ++axis) {
    if (node.shape()[axis] > 1) loops.push_back(axes.LoopOf(node, axis));
  }
  std::erase(loops, axes.LoopOf(node, axes.RowAxis(node)));
  return loops;
}

void ShareLongLoops(const absl::flat_hash_set<Value>& wanted, Analysis& analysis) {
  const LoopAxes& axes = analysis.axes;
  // A loop that more nodes have goes outside, so that few of them are computed again and again.
  absl::flat_hash_map<int, int> rank;
  absl::flat_hash_set<int> accumulated;
  for (Value node : analysis.order) {
    for (int axis = 0; axis < node.rank(); ++axis) {
      rank[axes.LoopOf(node, axis)] += wanted.contains(node);
      if (analysis.traits.at(node).chunked()) accumulated.insert(axes.LoopOf(node, axis));
    }
  }
  // Sharing a loop with totals along it costs a transposed kernel. Sharing one that is sliced or
  // repeated computes each element at several positions.
  const auto reluctant = [&](int loop) {
    const LoopAxes::Facts& facts = axes.FactsOf(loop);
    return facts.of_argument || facts.moved || facts.repeated || accumulated.contains(loop);
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (Value node : analysis.order) {
      if (!wanted.contains(node)) continue;
      std::vector<int> loops = InnerLoops(axes, node);
      const bool nested =
          std::erase_if(loops, [&](int loop) { return analysis.shared_loops.contains(loop); }) > 0;
      int64_t elements = 1;
      for (int loop : loops) elements *= axes.FactsOf(loop).extent;
      if (elements <= (nested ? kNestedElements : kRowElements)) continue;
      const int best = std::ranges::max(loops, {}, [&](int loop) {
        return std::tuple(!reluctant(loop), rank.at(loop), axes.FactsOf(loop).extent);
      });
      if (reluctant(best) && elements <= kMaxRowArray) continue;
      analysis.shared_loops.emplace(best, rank.at(best));
      changed = true;
    }
  }
}

// A loop that finds an extreme ends before the one that looks for it starts, and the second might
// compute other bits.
void CutArraysSearchedInLoops(Analysis& analysis) {
  for (Value node : analysis.order) {
    for (Value array : analysis.traits.at(node).searched) {
      for (int axis : node->as<Reduction>().axes) {
        if (analysis.RankOf(node->operands[0], axis) >= 0)
          analysis.traits.at(array).cut = kSearched;
      }
    }
  }
}

int64_t PartsOfSum(int64_t terms, int64_t results, const DeviceFacts& device) {
  const int64_t to_occupy =
      device.gpu_schedule ? CeilDiv(kThreadsOfParts * device.round(), results) : device.round();
  const int64_t to_shorten =
      std::min(CeilDiv(terms, kLongestPart), kMaxPartials / kMaxRowArray / results);
  const int64_t parts =
      std::max<int64_t>({1, std::min(to_occupy, terms / kShortestPart), to_shorten});
  return CeilDiv(terms, CeilDiv(terms, parts));  // None is empty.
}

// A sum across rows with a result for each step of a shared loop would need all those totals at
// once. Transposed, each thread has one step and its few totals, and the data's rows pass by.
void TransposeSums(const absl::flat_hash_set<Value>& wanted, const DeviceFacts& device,
                   Analysis& analysis) {
  const LoopAxes& axes = analysis.axes;
  absl::flat_hash_map<Value, std::set<int>> held_along;  // The shared loops that a node needs.
  for (Value node : analysis.order) {
    Traits& own = analysis.traits.at(node);
    std::set<int> loops;
    for (Value operand : node->operands) {
      if (analysis.traits.at(operand).loaded()) continue;
      loops.insert(held_along.at(operand).begin(), held_along.at(operand).end());
    }
    for (int loop : wanted.contains(node) ? InnerLoops(axes, node) : std::vector<int>{}) {
      if (analysis.shared_loops.contains(loop)) loops.insert(loop);
    }
    held_along.emplace(node, loops);
    if (node->kind != Kind::kReduce || own.product || own.small || loops.empty()) continue;
    const Value terms = node->operands[0];
    const int row_axis = axes.RowAxis(terms);
    if (!absl::c_linear_search(node->as<Reduction>().axes, row_axis)) continue;
    for (int axis = 0; axis < node.rank(); ++axis) {
      const int64_t results = node.shape()[axis];
      if (!loops.contains(axes.LoopOf(node, axis)) || node.elements() / results > kMaxRowArray ||
          (own.transposed_axis >= 0 && results <= node.shape()[own.transposed_axis]))
        continue;
      own.transposed_axis = axis;
      own.chunks = PartsOfSum(terms.shape()[row_axis], results, device);
    }
  }
}

}  // namespace

void ChooseSharedLoops(const DeviceFacts& device, Analysis& analysis) {
  const absl::flat_hash_set<Value> wanted = WantedNodes(analysis);
  ShareLongLoops(wanted, analysis);
  CutArraysSearchedInLoops(analysis);
  TransposeSums(wanted, device, analysis);
}

}  // namespace gradport
