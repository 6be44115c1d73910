#include "core/shards/localize.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/plan/traits.h"
#include "core/shards/placer.h"

namespace gradport::shards {
namespace {

// True for the comparison that finds where a maximum along `axis` lies. It must see the very bits
// that the maximum did, so its elements cannot be computed a second time.
bool SearchesAlong(Value node, int axis) {
  return IsMap(node, "equal") && std::ranges::any_of(node->operands, [&](Value operand) {
           return ExtremeUnder(operand) && !VariesAlong(operand, axis);
         });
}

}  // namespace

Value Portions::ShardOf(Value source, const Split& split, int rank, bool sharded) {
  auto portion = std::ranges::find_if(portions_, [&](const auto& known) {
    return known.second.source == source && known.second.split == split;
  });
  if (portion == portions_.end()) {
    const std::string name = source->kind == Kind::kInput ? NameOf(source) : "a literal";
    portion = portions_
                  .emplace(sharded ? name : absl::StrCat("shard ", portions_.size(), " of ", name),
                           Portion{source, split})
                  .first;
  }
  return Input(source.graph(), portion->first, split.ShardType(source.type(), rank), true);
}

const Portions::Portion* Portions::Find(Value input) const {
  const auto found = portions_.find(NameOf(input));
  return found == portions_.end() ? nullptr : &found->second;
}

Value Localizer::PartOf(const Cut& cut) {
  const Value value = cut.value;
  if (cut.kind == Cut::Kind::kFirst)
    return rank_ == 0 ? value : Full(value.graph(), 0, {.shape = {0}});
  for (const Value node : TopologicalOrder({value})) {
    const auto split = graph_.splits.find(node);
    if (split == graph_.splits.end() || shards_.contains(node)) continue;
    const OnBehalfOf origin(node);
    const Value shard = Shard(node, split->second);
    shards_.emplace(node, shard);
  }
  if (cut.kind != Cut::Kind::kTotal) return shards_.at(value);
  const OnBehalfOf origin(value);
  return Rebuild(value, TakeEach(value->operands, cut.split));
}

Value Localizer::Shard(Value node, const Split& split) {
  const ArrayType type = split.ShardType(node.type(), rank_);
  if (Elements(type.shape) == 0) return Full(node.graph(), 0, type);
  if (node->kind == Kind::kInput && !node->fixed)
    return Input(node.graph(), NameOf(node), type, /*fixed=*/false);
  if (node->kind == Kind::kLoop) return ShardOfLoop(node, split);
  if (node->kind == Kind::kGather || node->kind == Kind::kScatterAdd)
    return ShardOfIndexing(node, split);
  if (node->kind == Kind::kInput || TakesFromOperands({node, split.axis})) return Take(node, split);

  // A scan, a Cholesky factor or a solve, of which each rank has whole ones.
  std::vector<Value> operands(node->operands.begin(), node->operands.end());
  for (int by = 0; by < operands.size(); ++by) {
    if (absl::c_linear_search(ImagesOf(node, by), split.axis))
      operands[by] = Take(operands[by], split);
  }
  return Rebuild(node, operands);
}

// The axes that the indices address belong to a gather's table, and to a scatter's result.
Value Localizer::ShardOfIndexing(Value node, const Split& split) {
  const bool gathers = node->kind == Kind::kGather;
  const Value first = node->operands[0];
  const auto indices = absl::MakeConstSpan(node->operands).subspan(1);
  const auto addressed = graph_.splits.find(gathers ? first : node);
  const Shape shape = split.ShardType(node.type(), rank_).shape;
  if (addressed == graph_.splits.end() || addressed->second.axis >= indices.size()) {
    if (gathers) return Take(node, split);
    const int axis = split.axis - static_cast<int>(indices.size()) + indices[0].rank();
    return ScatterAdd(Take(first, {axis, split.partition}), indices, shape);
  }

  const Value placed = *std::ranges::find_if(
      node->operands, [&](Value operand) { return graph_.splits.contains(operand); });
  const Split& list = gathers ? split : graph_.splits.at(placed);
  std::vector<Value> places = TakeEach(indices, list);
  const int by = addressed->second.axis;
  if (CountsAlong(indices[by], list.axis, addressed->second.partition->size()))
    places[by] = Iota(node.graph(), places[by].shape(), list.axis);
  return gathers ? Gather(shards_.at(first), places) : ScatterAdd(Take(first, list), places, shape);
}

Value Localizer::ShardOfLoop(Value node, const Split& split) {
  if (!loops_.contains(node)) loops_.emplace(node, LocalLoop(node, split));
  return loops_.at(node).Like(node);
}

LoopResults Localizer::LocalLoop(Value node, const Split& split) {
  Recurrence loop = RecurrenceOf(node);
  Split of_series = split, of_slots = split;
  if (split.axis < loop.batch().size()) {
    for (Recurrence::Array& shared : loop.shared) shared.whole = Take(shared.whole, split);
  } else {
    const SplitSeries& dealt = graph_.loops.at(node);
    of_series.partition = dealt.series;
    of_slots.partition = dealt.slots;
    std::vector<int64_t> offsets;  // First the number of series that take each step.
    for (int64_t k = 0; k < std::ssize(dealt.lengths); ++k) {
      if (dealt.series->RankOf(k) != rank_) continue;
      if (offsets.empty()) offsets.resize(dealt.lengths[k]);
      for (int64_t step = 0; step < dealt.lengths[k]; ++step) ++offsets[step];
    }
    loop.slots = 0;
    for (int64_t& offset : offsets) loop.slots += std::exchange(offset, loop.slots);
    loop.offsets = Literal(node.graph(), HostArray::FromIntegers({std::ssize(offsets)}, offsets));
  }
  loop.lengths = Take(loop.lengths, of_series);
  for (Recurrence::State& state : loop.states) state.initial = Take(state.initial, of_series);
  for (Recurrence::Array& fed : loop.fed) fed.whole = Take(fed.whole, of_slots);
  return LoopResults(loop);
}

// Of a node that is not split, only the rank's positions are computed where that is possible.
Value Localizer::Take(Value node, const Split& split) {
  const PartitionPtr& partition = split.partition;
  if (partition->CountOf(rank_) == 0)
    return Full(node.graph(), 0, split.ShardType(node.type(), rank_));
  const Value positions = Positions(node.graph(), partition);
  const auto given = [this, partition, positions](Value below, int axis) {
    if (const auto known = shards_.find(below); known != shards_.end()) return known->second;
    if (below->kind == Kind::kIota) return positions;
    if (SearchesAlong(below, axis) && !graph_.splits.contains(below))
      return GatherAlong(below, axis, positions);
    return IsStored(below) && below->fixed
               ? portions_.ShardOf(below, {axis, partition}, rank_, graph_.splits.contains(below))
               : Value();
  };
  return takers_.try_emplace(partition.get(), positions, given)
      .first->second.Take(node, split.axis);
}

std::vector<Value> Localizer::TakeEach(absl::Span<const Value> nodes, const Split& split) {
  std::vector<Value> taken;
  for (const Value node : nodes) taken.push_back(Take(node, split));
  return taken;
}

Value Localizer::Positions(Graph& graph, const PartitionPtr& partition) {
  const Partition::Run& first = *std::ranges::find(partition->runs(), rank_, &Partition::Run::rank);
  if (first.count == partition->CountOf(rank_))
    return Iota(graph, {first.count}, 0) + Extent(graph, first.start);
  return portions_.ShardOf(Iota(graph, {partition->size()}, 0), {0, partition}, rank_,
                           /*sharded=*/false);
}

}  // namespace gradport::shards
