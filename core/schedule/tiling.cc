#include "core/schedule/tiling.h"

#include <algorithm>
#include <limits>

#include "core/plan/cost_model.h"
#include "core/schedule/frame.h"
#include "core/schedule/work.h"

namespace gradport {
namespace {

// A tiling of some statements, and one thread's time for them.
struct Choice {
  Tiling tiling;
  double cost = 0;

  void Add(Choice other, double times = 1) {
    tiling.loops.merge(other.tiling.loops);
    tiling.assigns.merge(other.tiling.assigns);
    tiling.products.merge(other.tiling.products);
    tiling.slots = std::max(tiling.slots, other.tiling.slots);
    cost += other.cost * times;
  }
};

constexpr double kNever = std::numeric_limits<double>::infinity();

int64_t SlotsOf(const Mapping& around) {
  int64_t slots = 1;
  for (const AxisMapping& axis : around) slots *= axis.tile();
  return slots;
}

bool HasLoops(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& s) { return s.as<Loop>() != nullptr; });
}

class TilingSearch {
 public:
  TilingSearch(const Plan& plan, const RowKernel& kernel, int64_t most_slots)
      : plan_(plan), kernel_(kernel), most_slots_(most_slots) {
    ForEachAssign(kernel.body, [&](const Assign& assign, absl::Span<const Loop* const> around) {
      profiles_.emplace(&assign, ProfileOf(plan, assign));
      const Ranges shared = SharedRanges(around);
      nested_ |= !shared.empty();
      if (assign.destination->kind != ExprKind::kRead) return;
      const AxisSet indexed = AxesOf(assign.destination->operands);
      if ((indexed & kSharedBits) != 0)
        carried_ += IterationsOf(shared, indexed) * IterationsOf(assign.loops, indexed);
    });
  }

  Tiling Best(int64_t most_rows) {
    most_rows = PowerOfTwoBelow(static_cast<int64_t>(
        std::min(RowsInShortChunk(plan_, kernel_), static_cast<double>(most_rows))));
    const Frame fitting = FrameThatFits(plan_, kernel_, profiles_, most_rows);
    if (!nested_) return OnTensorCoresIfFaster(Tile(fitting), most_rows).tiling;
    // Shared loops can use any number of lanes, so whole alternatives are compared.
    Choice best{.cost = kNever};
    for (int64_t lanes = 1; lanes <= kLargeGroup; lanes *= 2) {
      for (const bool rows_fastest : {true, false}) {
        Frame frame{.group_size = std::max(lanes, kSmallGroup),
                    .rows_fastest = rows_fastest,
                    .accumulator_lanes = fitting.accumulator_lanes};
        frame.row_threads = frame.group_size / lanes;
        if (frame.row_threads > most_rows) continue;
        Choice choice = Tile(frame);
        choice.cost *= Slowdown(frame);
        if (choice.cost < best.cost) best = std::move(choice);
      }
    }
    return best.tiling;
  }

 private:
  Choice OnTensorCoresIfFaster(Choice best, int64_t most_rows) {
    if (!plan_.device.tensor_cores || kernel_.rows < kLeastTensorRows ||
        most_rows < kTensorTileRows)
      return best;
    const auto each_row = [](const Choice& choice) {
      return choice.cost * static_cast<double>(choice.tiling.group_size) /
             static_cast<double>(choice.tiling.rows);
    };
    for (int64_t size = kWarp; size <= kLargeGroup; size *= 2) {
      Choice choice = Tile({.group_size = size,
                            .row_threads = kTensorQuad,
                            .rows_each = kTensorTileRows / kTensorQuad,
                            .accumulator_lanes = size / kTensorQuad,
                            .tensor_cores = true});
      choice.cost *= kTensorSlowdown;
      int64_t totals = 0;
      for (const auto& [assign, product] : choice.tiling.products) totals += product.totals();
      if (totals > 0 && totals <= kMostTensorTotals && each_row(choice) < each_row(best))
        best = std::move(choice);
    }
    return best;
  }

  // From one thread's time to that of the kernel.
  double Slowdown(const Frame& frame) const {
    const auto group_size = static_cast<double>(frame.group_size);
    const double threads = static_cast<double>(CeilDiv(kernel_.rows, frame.row_threads)) *
                           static_cast<double>(kernel_.parts) * group_size /
                           plan_.device.compute_units;
    const double resident =
        group_size * kUnitLocalSlots / static_cast<double>(1 + carried_ * frame.row_threads);
    // The last groups leave the unit half empty.
    return std::max(threads + kSaturatingThreads / 2, kSaturatingThreads) *
           std::max(1.0, kSaturatingThreads / resident);
  }

  Choice Tile(const Frame& frame) {
    frame_ = frame;
    Choice choice = Tile(kernel_.body, {.group_size = frame.group_size,
                                        .rows_fastest = frame.rows_fastest,
                                        .accumulator_lanes = frame.accumulator_lanes,
                                        .spare = frame.group_size});
    choice.tiling.group_size = frame.group_size;
    choice.tiling.rows = frame.row_threads * frame.rows_each;
    return choice;
  }

  Choice Tile(const Block& block, const Place& place) {
    Choice choice{{.slots = SlotsOf(place.around)}};
    for (const Statement& statement : block) {
      if (const auto* loop = statement.as<Loop>()) choice.Add(Tile(*loop, place));
      const auto* assign = statement.as<Assign>();
      if (assign == nullptr) continue;
      const std::optional<TensorProduct> product =
          frame_.tensor_cores ? AsTensorProduct(*assign, place) : std::nullopt;
      if (product) choice.tiling.products.emplace(assign, *product);
      auto [mapping, cost] =
          product ? MappingOf(*product) : BestMapping(*assign, profiles_.at(assign), place);
      choice.tiling.assigns.emplace(assign, std::move(mapping));
      if (!place.around.empty()) choice.cost += cost;
    }
    return choice;
  }

  Choice Tile(const Loop& loop, const Place& place) {
    if (loop.range.bit() == BitOf(kPartLoop)) return Tile(loop.body, place);
    if (loop.range.bit() == kRowBit)
      return Enter(loop, place, frame_.row_threads, frame_.rows_each, frame_.rows_fastest);
    const bool neighbours = place.rows_fastest || IsMostlyContiguous(loop);
    const int64_t room = most_slots_ / SlotsOf(place.around);
    const int64_t most_unrolled = MostUnrolled(loop);
    Choice best{.cost = kNever};
    for (int64_t threads = std::min({place.spare, room, PowerOfTwoAbove(loop.range.extent)});
         threads >= 1; threads /= 2) {
      for (int64_t unroll = std::min(most_unrolled, room / threads); unroll >= 1; unroll /= 2) {
        Choice choice = Enter(loop, place, threads, unroll, neighbours);
        if (choice.cost < best.cost) best = std::move(choice);
      }
    }
    return best;
  }

  // Gives a loop `threads` of the spare ones: `neighbours`, or else those that lie furthest apart.
  Choice Enter(const Loop& loop, Place place, int64_t threads, int64_t unroll, bool neighbours) {
    place.spare /= threads;
    const AxisMapping axis{.loop = loop.range.variable->number,
                           .threads = threads,
                           .thread_stride = place.spare_stride * (neighbours ? 1 : place.spare),
                           .unroll = unroll};
    if (neighbours) place.spare_stride *= threads;
    const int64_t trips = axis.loop == kRowLoop ? 1 : CeilDiv(loop.range.extent, axis.tile());
    place.around.push_back(axis);
    place.trips.push_back(trips);
    Choice step = Tile(loop.body, place);
    step.cost += kStepCost;
    Choice choice{{.loops = {{&loop, axis}}}};
    choice.Add(std::move(step), static_cast<double>(trips));
    return choice;
  }

  // True when more of the memory that a loop reads runs along it than along the loops inside it.
  bool IsMostlyContiguous(const Loop& loop) const {
    const int own = loop.range.variable->number;
    int64_t balance = 0;
    ForEachAssign(loop.body, [&](const Assign& assign, absl::Span<const Loop* const> around) {
      for (const MemoryAccess& access : profiles_.at(&assign).accesses) {
        const int64_t elements = access.elements * IterationsOf(SharedRanges(around), access.axes);
        if (access.contiguous >= own) balance += access.contiguous == own ? elements : -elements;
      }
    });
    return balance > 0;
  }

  // A thread takes several light steps at once, to keep enough loads in flight.
  int64_t MostUnrolled(const Loop& loop) const {
    if (HasLoops(loop.body)) return 1;
    int64_t size = 1;
    ForEachAssign(loop.body, [&](const Assign& assign, auto) {
      size += profiles_.at(&assign).size * IterationsOf(assign.loops);
    });
    return PowerOfTwoBelow(std::min(kMostStepsTogether, kLightRow / size));
  }

  const Plan& plan_;
  const RowKernel& kernel_;
  const int64_t most_slots_;
  Profiles profiles_;
  bool nested_ = false;
  int64_t carried_ = 0;  // Elements that a row keeps in local memory from one loop to another.
  Frame frame_;
};

}  // namespace

Tiling ChooseTiling(const Plan& plan, const RowKernel& kernel, int64_t most_rows,
                    int64_t most_slots) {
  return TilingSearch(plan, kernel, most_slots).Best(most_rows);
}

}  // namespace gradport
