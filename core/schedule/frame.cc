#include "core/schedule/frame.h"

#include <algorithm>

#include "core/plan/cost_model.h"

namespace gradport {
namespace {

// What a kernel's assignments ask of the threads of one row.
struct Demands {
  std::map<int, int64_t> row_elements;        // That it reads or writes, by buffer.
  int64_t width = 0, widest = 1;              // Their sum, and the most.
  int64_t along_rows = 0, along_columns = 0;  // Those elements, by how their memory runs.
  int64_t wide_accesses = 0;                  // Of more than a thread can keep.
  bool far_columns = false;                   // A row's elements lie a whole column apart.
  bool finishes = false;                      // It adds up partial results, in few groups.
  int64_t accumulators = 0;
  int64_t size = 0, longest_loop = 1;
  int64_t calls = 0, widest_call = 1;

  void Add(const Plan& plan, const Assign& assign, const Profile& profile) {
    const int64_t iterations = IterationsOf(assign.loops);
    longest_loop = std::max(longest_loop, iterations);
    finishes |= !assign.loops.empty() && assign.loops.back().chunks_of >= 0 &&
                assign.loops.back().extent > kWarp;
    size += profile.size * std::min(iterations, kMaxSmall);
    calls += profile.calls * std::min(iterations, kMaxSmall);
    if (profile.calls > 0) widest_call = std::max(widest_call, iterations);
    if ((assign.reduced & kRowBit) != 0)
      accumulators += IterationsOf(assign.loops, ~assign.reduced);
    for (const MemoryAccess& access : profile.accesses) {
      if ((access.axes & kRowBit) == 0) continue;
      int64_t& elements = row_elements[access.buffer];
      width += std::max<int64_t>(0, access.elements - elements);
      elements = std::max(elements, access.elements);
      widest = std::max(widest, elements);
      wide_accesses += access.elements > kRowElements;
      far_columns |= access.elements > kRowElements && access.contiguous == kRowLoop &&
                     plan.buffers[access.buffer].layout.panel == 1;
      if (access.contiguous >= 0)
        (access.contiguous == kRowLoop ? along_rows : along_columns) += access.elements;
    }
  }
};

int64_t LanesFor(const Demands& row, const Frame& frame, int64_t rows, const DeviceFacts& device) {
  int64_t lanes = PowerOfTwoAbove(CeilDiv(row.widest, kRowElements));
  // A row that is used once, and leaves nothing behind, streams through one thread.
  if (frame.rows_fastest && row.wide_accesses == 1 && row.accumulators <= kRowElements &&
      !row.finishes)
    lanes = 1;
  // A run of neighbouring threads must fill cache lines.
  if (!frame.rows_fastest)
    lanes = std::max(lanes, std::min(kWarp / 2, PowerOfTwoBelow(row.widest)));
  lanes = std::max(lanes, PowerOfTwoBelow(std::min<int64_t>(
                              {row.calls / kCallsEach, row.widest_call, kMostLanesForCalls})));
  // Few long rows need more lanes to occupy the device.
  while (row.longest_loop / lanes > kLongLoop && rows * lanes < frame.group_size * device.round())
    lanes *= 2;
  return lanes;
}

}  // namespace

Frame FrameThatFits(const Plan& plan, const RowKernel& kernel, const Profiles& profiles,
                    int64_t most_rows) {
  Frame frame{.group_size = kLargeGroup};
  if (kernel.rows == 0) return frame;
  Demands row;
  ForEachAssign(kernel.body, [&](const Assign& assign, absl::Span<const Loop* const> around) {
    if (!around.empty()) row.Add(plan, assign, profiles.at(&assign));
  });
  frame.rows_fastest = row.along_rows >= row.along_columns;
  // Partial results are in the cache, and want every lane they can get.
  const bool far_columns = row.far_columns && !row.finishes;
  // Smaller groups fill a multiprocessor's registers more evenly, when they can hold a row.
  if (std::max(row.widest, row.accumulators) <= kSmallGroup / 2 * kRowElements && !row.finishes &&
      !far_columns)
    frame.group_size = kSmallGroup;
  // Accumulators that mirror the row sit beside it. More than that need their own tiling.
  const int64_t accumulators_each = row.accumulators <= row.width + kExtraAccumulators
                                        ? kRowElements + kExtraAccumulators
                                        : kSpareAccumulators;
  frame.accumulator_lanes =
      std::min(frame.group_size, PowerOfTwoAbove(CeilDiv(row.accumulators, accumulators_each)));

  int64_t lanes = LanesFor(row, frame, kernel.rows, plan.device);
  const int64_t most_lanes = frame.group_size / (!frame.rows_fastest ? 1
                                                 : far_columns       ? kWarp
                                                                     : kFewestNeighbouringRows);
  frame.row_threads = std::min(frame.group_size / std::min(lanes, most_lanes), most_rows);

  // A thread with little to read takes several rows, to keep enough loads in flight.
  const int64_t loads = std::max<int64_t>(1, row.width * frame.row_threads / frame.group_size);
  frame.rows_each = PowerOfTwoBelow(std::min({kMostStepsTogether, kLoadsInFlight / loads,
                                              kLightRow / std::max<int64_t>(1, row.size / lanes),
                                              most_rows / frame.row_threads}));
  return frame;
}

}  // namespace gradport
