#include "core/plan/scatter.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/traverse.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

using enum ScatterStrategy;

// A scatter with one index: row `slot[s]` of the destination gains `updates[s]`.
struct FlatScatter {
  Value slot;
  Value updates;
  int64_t slots = 1;
  Shape row;  // The shape of one slot.
};

// Adds axes after those of `value`.
Value Extend(Value value, const Shape& more) {
  return BroadcastInto(value, Joined(value.shape(), more), AllAxes(value.rank()));
}

FlatScatter Flatten(Value scatter) {
  Graph& graph = scatter.graph();
  FlatScatter flat{.updates = scatter->operands[0]};
  const size_t count = scatter->operands.size() - 1;
  for (size_t k = 0; k < count; ++k) {
    const int64_t size = scatter.shape()[k];
    const Value index =
        Apply("minimum", Apply("maximum", scatter->operands[k + 1], 0), Extent(graph, size - 1));
    flat.slot = k == 0 ? index : flat.slot * Extent(graph, size) + index;
    flat.slots *= size;
  }
  flat.row.assign(scatter.shape().begin() + count, scatter.shape().end());
  return flat;
}

// Each slot sums the updates that name it. The sums live in registers, so nothing is shared.
Value SumByComparison(const FlatScatter& flat) {
  const int rank = flat.slot.rank();
  const Shape chosen_shape = Joined(flat.slot.shape(), {flat.slots});
  const Value slots = Cast(Iota(flat.slot.graph(), chosen_shape, rank), flat.slot.dtype());
  const Value chosen = Extend(Equal(Extend(flat.slot, {flat.slots}), slots), flat.row);
  const Value updates =
      BroadcastInto(flat.updates, chosen.shape(), OtherAxes(chosen.rank(), {rank}));
  return Sum(Where(chosen, updates, 0), AllAxes(rank));
}

// Row p lists the positions that piece p sums, padded with -1.
template <typename Index>
HostArray PieceTable(const std::vector<int64_t>& slots, const std::vector<int64_t>& first_piece,
                     int64_t width, DType dtype) {
  HostArray table = HostArray::Zeros({dtype, {first_piece.back(), width}});
  const absl::Span<Index> entries = table.mutable_elements<Index>();
  std::ranges::fill(entries, -1);
  std::vector<int64_t> filled(first_piece.size());
  for (size_t position = 0; position < slots.size(); ++position) {
    const int64_t slot = slots[position];
    entries[first_piece[slot] * width + filled[slot]++] = static_cast<Index>(position);
  }
  return table;
}

// Tables that take updates to slots through sums of bounded length. Long segments are cut in
// pieces, whose sums the next table takes; the last has a row for each slot.
std::vector<Value> SortIntoPieces(Graph& graph, std::vector<int64_t> slots, int64_t slot_count) {
  std::vector<Value> tables;
  for (bool last = false; !last;) {
    const auto count = static_cast<int64_t>(slots.size());
    std::vector<int64_t> lengths(slot_count);
    for (int64_t slot : slots) ++lengths[slot];
    const int64_t longest = *std::ranges::max_element(lengths);
    last = longest <= kNarrowestPiece ||
           (longest <= kWidestSegment && longest * slot_count <= 2 * count);
    const int64_t width =
        !last ? (count / slot_count > 2 * kWidestPiece ? kWidestPiece : kNarrowestPiece)
        : longest <= kNarrowestPiece ? longest
                                     : RoundUp(longest, kNarrowestPiece);
    std::vector<int64_t> first_piece = {0}, piece_slots;
    for (int64_t slot = 0; slot < slot_count; ++slot) {
      const int64_t pieces = last ? 1 : CeilDiv(lengths[slot], width);
      piece_slots.insert(piece_slots.end(), pieces, slot);
      first_piece.push_back(first_piece.back() + pieces);
    }
    tables.push_back(
        Literal(graph, count <= std::numeric_limits<int32_t>::max()
                           ? PieceTable<int32_t>(slots, first_piece, width, DType::kInt32)
                           : PieceTable<int64_t>(slots, first_piece, width, DType::kInt64)));
    slots = std::move(piece_slots);
  }
  return tables;
}

Value SumBySegment(const FlatScatter& flat, const std::vector<Value>& tables) {
  Value sums = Reshape(flat.updates, Joined({flat.slot.elements()}, flat.row));
  for (Value table : tables) {
    sums = Sum(Where(Extend(LessEqual(0, table), flat.row), Gather(sums, {table}), 0), {1});
  }
  return sums;
}

ScatterStrategy Choose(Value scatter, const FlatScatter& flat, const DeviceFacts& device) {
  const int64_t few_slots = device.gpu_schedule ? kFewGpuSlots : kFewCpuSlots;
  const bool comparable = scatter.elements() <= kMaxAccumulators;
  const bool in_chunks = ScattersInChunks(scatter, device);
  if (flat.slot.elements() == 1) return kPrivateCopies;
  if (device.scatter == kPrivateCopies && comparable) return kPrivateCopies;
  if (device.scatter == kSortedSegments && flat.slot->fixed) return kSortedSegments;
  if (device.int64_atomics) {
    if (device.scatter == kLocalAtomics && in_chunks) return kLocalAtomics;
    if (device.scatter == kGlobalAtomics) return kGlobalAtomics;
  }

  if (comparable &&
      (flat.slots <= few_slots || flat.slots <= kLittleScatterWork / flat.updates.elements())) {
    return kPrivateCopies;
  }
  const bool worth_copies = comparable || !flat.slot->fixed ||
                            flat.updates.elements() >= kUpdatesWorthACopy * scatter.elements();
  if (in_chunks && !device.gpu_schedule && worth_copies) return kLocalAtomics;
  if (flat.slot->fixed) return kSortedSegments;
  if (!device.int64_atomics) return kPrivateCopies;  // Slow, since each slot sees every index.
  return in_chunks ? kLocalAtomics : kGlobalAtomics;
}

absl::string_view Name(ScatterStrategy strategy, const DeviceFacts& device) {
  if (strategy == kSortedSegments) return "sorted segments";
  if (strategy == kGlobalAtomics) return "atomics in global memory";
  // On the CPU a work-group is one work-item, so its copy needs no atomics.
  return strategy == kLocalAtomics && device.gpu_schedule ? "atomics in local memory"
                                                          : "private copies";
}

}  // namespace

std::vector<Value> RewriteScatters(absl::Span<const Value> roots, const DeviceFacts& device,
                                   absl::FunctionRef<HostArray(Value)> evaluate,
                                   std::vector<std::string>& notes) {
  absl::flat_hash_map<Value, std::vector<Value>> sorted;  // Scatters on one index share its sort.
  return Rewrite(roots, [&](Value /*old*/, Value node) {
    if (node->kind != Kind::kScatterAdd) return node;
    const FlatScatter flat = Flatten(node);
    const ScatterStrategy strategy = Choose(node, flat, device);
    notes.push_back(absl::StrCat("the scatter-add into ", ToString(node.shape()), " uses ",
                                 Name(strategy, device)));
    if (strategy == kPrivateCopies) return Reshape(SumByComparison(flat), node.shape());
    if (strategy == kSortedSegments) {
      std::vector<Value>& tables = sorted[flat.slot];
      if (tables.empty()) {
        const HostArray slots = evaluate(Cast(flat.slot, DType::kInt64));
        const absl::Span<const int64_t> list = slots.elements<int64_t>();
        tables = SortIntoPieces(node.graph(), {list.begin(), list.end()}, flat.slots);
      }
      return Reshape(SumBySegment(flat, tables), node.shape());
    }
    if (node.dtype() != DType::kFloat32) return node;
    // Atomics come in one width, which also keeps long sums accurate.
    const Value wide = ScatterAdd(Cast(flat.updates, DType::kFloat64),
                                  absl::MakeConstSpan(node->operands).subspan(1), node.shape());
    return Cast(wide, DType::kFloat32);
  });
}

}  // namespace gradport
