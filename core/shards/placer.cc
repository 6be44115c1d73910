#include "core/shards/placer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/take.h"

namespace gradport::shards {
namespace {

// Whether each position on `axis` of the result needs only that position of the operands.
bool KeepsApart(Value node, int axis) {
  if (node->kind == Kind::kScan) return axis > 0;
  if (node->kind == Kind::kCholesky) return axis < node.rank() - 2;
  if (node->kind == Kind::kTriangularSolve) return axis != node.rank() - 2;
  return node->kind == Kind::kScatterAdd || TakesFromOperands({node, axis});
}

}  // namespace

// An index into a split axis, whose elements are known. It is seen as a list along one axis of
// the gather or scatter, where each entry of the list may have several elements.
struct Placer::Index {
  // The rank that holds all that each entry addresses. Nothing if some entry has no such rank.
  std::optional<Partition> Owners(const Partition& addressed) const {
    Partition owners(addressed.ranks());
    for (size_t first = 0; first < positions.size(); first += width) {
      const int rank = addressed.RankOf(positions[first]);
      for (size_t k = first + 1; k < first + width; ++k) {
        if (addressed.RankOf(positions[k]) != rank) return {};
      }
      owners.Append(rank);
    }
    return owners;
  }

  // `node`, with places on their ranks for these positions.
  Value Localized(Value node, const Partition& addressed) const {
    std::vector<int64_t> places(positions.size());
    std::ranges::transform(positions, places.begin(),
                           [&](int64_t position) { return addressed.PlaceOf(position); });
    std::vector<Value> operands(node->operands.begin(), node->operands.end());
    const Shape shape = operands[by].shape();
    const HostArray array = HostArray::FromIntegers(SizesAt(shape, axes), places);
    operands[by] = BroadcastInto(Literal(node.graph(), array), shape, axes);
    return WithOperands(node, operands);
  }

  int by = 0;  // The operand that it is.
  Axes axes;   // Those along which it varies, with that of the list first.
  size_t width = 1;
  std::vector<int64_t> positions;
};

Value WithOperands(Value node, absl::Span<const Value> operands) {
  return node.graph().Intern(
      {node->kind, node.dtype(), node.shape(), {operands.begin(), operands.end()}, node->info});
}

bool CountsAlong(Value index, int axis, int64_t size) {
  return index.shape()[axis] == size && index == Iota(index.graph(), index.shape(), axis);
}

const Placement* Placer::Find(Value node) const {
  const auto found = placements_.find(node);
  return found == placements_.end() ? nullptr : found->second.get();
}

void Placer::Add(Value node, const Placement& placement) {
  placements_.try_emplace(node, std::make_unique<const Placement>(placement));
  const auto same = [&](const Placement& other) {
    return other.split.partition == placement.split.partition;
  };
  if (std::ranges::none_of(known_, same)) known_.push_back(placement);
}

void Placer::AddData(Value input) {
  const int64_t rows = input.shape()[0];
  const auto regrouped = regrouped_.find(rows);
  Add(input, {{0, Intern(regrouped != regrouped_.end() ? *regrouped->second
                                                       : Partition::Even(rows, sharding_.ranks))},
              rows});
}

std::optional<Placer::Placed> Placer::Place(Value node, Value original) {
  if (node->kind == Kind::kLoop) return PlaceLoop(node, original);
  const Placement* first = Find(node->operands[0]);
  const int indices = static_cast<int>(node->operands.size()) - 1;
  if (node->kind == Kind::kGather && first != nullptr && first->split.axis < indices)
    return PlaceGather(node, original);
  std::optional<Placed> placed = PlaceAligned(node);
  if (placed && placed->total && node->kind == Kind::kScatterAdd) {
    if (auto split = KeepScatterSplit(node, original, placed->placement)) return split;
  }
  return placed;
}

std::optional<Placer::Placed> Placer::PlaceAligned(Value node) const {
  std::optional<Placed> placed;
  for (int by = 0; by < node->operands.size(); ++by) {
    const Placement* operand = Find(node->operands[by]);
    if (operand == nullptr) continue;
    const int image = ImagesOf(node, by)[operand->split.axis];
    const bool total =
        image == kReduced && (node->kind == Kind::kReduce || node->kind == Kind::kScatterAdd);
    if (!total && (image < 0 || !KeepsApart(node, image))) return {};
    const Placed own = {node, total ? *operand : operand->Along(image), total};
    if (!placed) placed = own;
    if (own.total != placed->total || own.placement.split != placed->placement.split) return {};
  }
  return placed;
}

// Each entry of the index goes to the rank that holds the rows that it reads.
std::optional<Placer::Placed> Placer::PlaceGather(Value node, Value original) {
  const Placement& table = *Find(node->operands[0]);
  const Partition& addressed = *table.split.partition;
  const int by = 1 + table.split.axis;
  const Value positions = node->operands[by];
  int axis = 0;
  while (axis < positions.rank() && !VariesAlong(positions, axis)) ++axis;
  if (axis == positions.rank() || positions.shape()[axis] < 2) return {};

  Placed placed = {node, table.Along(axis)};
  if (!CountsAlong(positions, axis, addressed.size())) {
    const std::optional<Index> index = ReadIndex(node, original, by, axis, addressed.size());
    if (!index) return {};
    std::optional<Partition> owners = index->Owners(addressed);
    if (!owners) {
      std::vector<int64_t> entries(index->positions.size());
      for (size_t k = 0; k < entries.size(); ++k)
        entries[k] = static_cast<int64_t>(k / index->width);
      BringTogether(table, index->positions, entries);
      return {};
    }
    placed = {index->Localized(node, addressed), {{axis, Intern(*std::move(owners))}}};
    if (index->width == 1 && table.table_rows > 0) {
      auto rows = std::make_shared<std::vector<int64_t>>(index->positions);
      for (int64_t& row : *rows) row = table.RowAt(row);
      placed.placement.table_rows = table.table_rows;
      placed.placement.rows = std::move(rows);
    }
  }
  if (!Agree(node, 1, placed.placement.split)) return {};
  return placed;
}

// The transpose of such a gather: every update stays on its rank, so nothing needs joining.
std::optional<Placer::Placed> Placer::KeepScatterSplit(Value node, Value original,
                                                       const Placement& updates) {
  const int axis = updates.split.axis;
  for (int by = 1; by < node->operands.size(); ++by) {
    const int64_t size = node.shape()[by - 1];
    if (CountsAlong(node->operands[by], axis, size)) return Placed{node, updates.Along(by - 1)};
    for (const Placement& candidate : known_) {
      const Partition& addressed = *candidate.split.partition;
      if (addressed.size() != size) continue;
      const std::optional<Index> index = ReadIndex(node, original, by, axis, size);
      if (index && index->Owners(addressed) == *updates.split.partition)
        return Placed{index->Localized(node, addressed), candidate.Along(by - 1)};
    }
  }
  return {};
}

std::optional<Placer::Placed> Placer::PlaceLoop(Value node, Value original) {
  if (Find(node->operands[LoopBody::kOffsets]) != nullptr) return {};
  const Placement& first = *Find(*std::ranges::find_if(
      node->operands, [&](Value operand) { return Find(operand) != nullptr; }));
  const int batch_rank = node->operands[LoopBody::kLengths].rank() - 1;
  if (first.split.axis < batch_rank) {
    if (!Agree(node, 0, first.split)) return {};
    return Placed{node, first};
  }
  if (!loops_.contains(node)) loops_.emplace(node, DealSeries(node, original, batch_rank));
  const std::optional<SplitSeries>& dealt = loops_.at(node);
  if (!dealt) return {};
  if (node->as<LoopInfo>().part == LoopInfo::Part::kLast)
    return Placed{node, {{batch_rank, dealt->series}}};
  const auto fed = std::ranges::find(known_, dealt->slots,
                                     [](const Placement& known) { return known.split.partition; });
  return Placed{
      node, fed != known_.end() ? fed->Along(batch_rank) : Placement{{batch_rank, dealt->slots}}};
}

// A series goes to the rank that holds its first step, or else its first state.
std::optional<SplitSeries> Placer::DealSeries(Value node, Value original, int axis) {
  const LoopBody& body = BodyOf(node);
  const Value lengths = original->operands[LoopBody::kLengths];
  if (lengths.shape()[axis] < 2 || !lengths->fixed || Find(node->operands[LoopBody::kLengths]))
    return {};
  const Placement *state = nullptr, *fed = nullptr;
  for (int k = 0; k < body.stand_ins.size(); ++k) {
    const Placement* operand = Find(node->operands[LoopBody::kFirstArray + k]);
    if (operand == nullptr) continue;
    const Placement*& alike = k < body.states() ? state : fed;
    if (body.IsShared(k) || operand->split.axis != axis) return {};
    if (alike != nullptr && alike->split != operand->split) return {};
    alike = operand;
  }

  SplitSeries dealt = {Contents(KeepAxes(lengths, {axis}))};
  std::vector<int64_t> series_of_slot;
  for (int64_t step = 0; step < dealt.lengths[0]; ++step) {
    for (size_t k = 0; k < dealt.lengths.size() && step < dealt.lengths[k]; ++k)
      series_of_slot.push_back(static_cast<int64_t>(k));
  }
  if (std::ssize(series_of_slot) != body.slots || dealt.lengths.back() == 0) return {};

  const Partition& leader = *(fed != nullptr ? fed : state)->split.partition;
  Partition series(sharding_.ranks), slots(sharding_.ranks);
  for (int64_t k = 0; k < std::ssize(dealt.lengths); ++k) series.Append(leader.RankOf(k));
  for (const int64_t k : series_of_slot) slots.Append(series.RankOf(k));
  if (fed != nullptr && slots != leader) {
    std::vector<int64_t> all(body.slots);
    std::iota(all.begin(), all.end(), 0);
    BringTogether(*fed, all, series_of_slot);
    return {};
  }
  if (state != nullptr && series != *state->split.partition) return {};
  dealt.series = Intern(std::move(series));
  dealt.slots = Intern(std::move(slots));
  return dealt;
}

bool Placer::Agree(Value node, size_t skipped, const Split& split) const {
  return std::all_of(node->operands.begin() + skipped, node->operands.end(), [&](Value operand) {
    const Placement* placement = Find(operand);
    return placement == nullptr || placement->split == split;
  });
}

const std::vector<int64_t>& Placer::Contents(Value original) {
  const auto [entry, added] = contents_.try_emplace(original->id, original.elements());
  if (!added) return entry->second;
  const Value stored = IsMap(original, "cast") ? original->operands[0] : original;
  const HostArray array = stored->kind == Kind::kLiteral && IsInteger(stored.dtype())
                              ? *stored->as<LiteralInfo>()
                              : sharding_.evaluate(original);
  for (int64_t k = 0; k < original.elements(); ++k) entry->second[k] = array.IntegerAt(k);
  return entry->second;
}

std::optional<Placer::Index> Placer::ReadIndex(Value node, Value original, int by, int axis,
                                               int64_t size) {
  const Value positions = original->operands[by];
  if (!positions->fixed || Find(node->operands[by]) != nullptr) return {};
  Index index = {.by = by, .axes = {axis}};
  for (const int other : OtherAxes(positions.rank(), {axis})) {
    if (!VariesAlong(positions, other)) continue;
    index.axes.push_back(other);
    index.width *= positions.shape()[other];
  }
  index.positions = Contents(KeepAxes(positions, index.axes));
  for (int64_t& position : index.positions) position = std::clamp<int64_t>(position, 0, size - 1);
  return index;
}

PartitionPtr Placer::Intern(Partition partition) {
  for (const PartitionPtr& known : partitions_) {
    if (*known == partition) return known;
  }
  return partitions_.emplace_back(std::make_shared<const Partition>(std::move(partition)));
}

// Sets are dealt in the order of their first rows, so that sorted rows mostly stay where they are.
void Placer::BringTogether(const Placement& of, const std::vector<int64_t>& positions,
                           const std::vector<int64_t>& set_of) const {
  if (of.table_rows == 0 || regrouped_.contains(of.table_rows)) return;
  constexpr int64_t kNone = -1;
  // Sets that share a row merge, and one of them leads the others.
  std::vector<int64_t> leaders(std::ranges::max(set_of) + 1);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](int64_t set) {
    while (leaders[set] != set) set = leaders[set] = leaders[leaders[set]];
    return set;
  };
  std::vector<int64_t> set_of_row(of.table_rows, kNone), sizes(leaders.size());
  for (size_t k = 0; k < positions.size(); ++k) {
    int64_t& set = set_of_row[of.RowAt(positions[k])];
    if (set == kNone) set = set_of[k];
    leaders[leader(set_of[k])] = leader(set);
  }
  for (int64_t& set : set_of_row) {
    if (set != kNone) ++sizes[set = leader(set)];
  }
  if (std::ranges::count(sizes, 0) + 1 == std::ssize(sizes))
    return;  // One rank would get them all.

  const Partition even = Partition::Even(of.table_rows, sharding_.ranks);
  Partition rows(sharding_.ranks);
  std::vector<int> ranks(sizes.size(), kNone);
  int64_t dealt = 0;
  for (const int64_t set : set_of_row) {
    if (set != kNone && ranks[set] == kNone) {
      ranks[set] = even.RankOf(dealt + sizes[set] / 2);
      dealt += sizes[set];
    }
    rows.Append(set != kNone ? ranks[set] : even.RankOf(dealt++));
  }
  throw Regroup{std::make_shared<const Partition>(std::move(rows))};
}

void Placer::MoveInto(CutGraph& graph) && {
  for (const auto& [node, placement] : placements_) graph.splits.emplace(node, placement->split);
  for (auto& [loop, dealt] : loops_) {
    if (dealt) graph.loops.emplace(loop, *std::move(dealt));
  }
}

}  // namespace gradport::shards
