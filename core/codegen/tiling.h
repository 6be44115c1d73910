// Decides how a work-group's threads share each stage of a kernel.
#pragma once

#include <cstdint>
#include <map>

#include "core/plan/plan.h"

namespace gradport {

// Thread t of `threads` takes elements t, t + threads, ...: `unroll` of them in each trip of a
// loop.
struct AxisMapping {
  int64_t threads = 1;
  int64_t thread_stride = 1;  // Between the local ids of threads that are neighbours on this axis.
  int64_t unroll = 1;
  bool loops = false;  // More than one trip may be needed.
  // The threads and steps of an outer axis each have their own result; an inner axis is combined.
  bool outer = true;

  bool operator==(const AxisMapping&) const = default;
};

// Axis 0 is the rows of the tile, and the stage's own axes follow. Threads that the axes leave over
// repeat the work of others, which lets a value stay in every thread's registers.
using StageMapping = absl::InlinedVector<AxisMapping, 4>;

struct Tiling {
  int64_t group_size = 0;
  int64_t tile_rows = 1;
  std::map<int, StageMapping> stages;
};

// The loop whose steps walk along the memory of an access, or -1.
int ContiguousLoop(const Buffer& buffer, const Indices& indices);

// `max_tile_rows` lets the caller ask again when the tile's arrays do not fit in local memory.
Tiling ChooseTiling(const Plan& plan, const RowKernel& work, int64_t max_tile_rows);

}  // namespace gradport
