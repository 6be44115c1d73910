#include "core/plan/arena.h"

#include <algorithm>
#include <map>

#include "core/graph/error.h"

namespace gradport {
namespace {

// Long arrays start on a cache line. Short ones pack closely, because they are copied.
int64_t Aligned(int64_t offset, int64_t bytes) { return RoundUp(offset, bytes > 1024 ? 128 : 16); }

int64_t Append(Plan& plan, Buffer::Role role, int64_t end) {
  for (Buffer& buffer : plan.buffers) {
    if (buffer.role != role || buffer.resident) continue;
    buffer.offset = Aligned(end, buffer.type.bytes());
    end = buffer.offset + buffer.type.bytes();
    if (end > kMaxElements) Refuse("the arguments and results are too large for any device");
  }
  return end;
}

}  // namespace

ArenaLayout LayOutArena(Plan& plan) {
  ArenaLayout layout;
  layout.arguments_end = Append(plan, Buffer::Role::kArgument, 0);
  layout.bytes = layout.results_end = Append(plan, Buffer::Role::kResult, layout.arguments_end);

  std::vector<int> last_use(plan.buffers.size(), -1);
  for (int k = 0; k < plan.kernels.size(); ++k) {
    for (int buffer : plan.kernels[k].reads) last_use[buffer] = k;
    for (int buffer : plan.kernels[k].writes) last_use[buffer] = k;
  }
  struct Occupant {
    int64_t end;
    int buffer;
  };
  std::map<int64_t, Occupant> live;
  std::vector<bool> placed(plan.buffers.size());
  for (int k = 0; k < plan.kernels.size(); ++k) {
    for (int number : plan.kernels[k].writes) {
      Buffer& buffer = plan.buffers[number];
      if (buffer.role != Buffer::Role::kTemporary || placed[number]) continue;
      placed[number] = true;
      const int64_t bytes = StoredBytes(buffer.type, buffer.layout);
      buffer.offset = Aligned(layout.results_end, bytes);
      for (const auto& [start, occupant] : live) {
        if (buffer.offset + bytes <= start) break;
        buffer.offset = Aligned(occupant.end, bytes);
      }
      live.emplace(buffer.offset, Occupant{buffer.offset + bytes, number});
      layout.bytes = std::max(layout.bytes, buffer.offset + bytes);
      if (layout.bytes > kMaxElements)
        Refuse("the intermediate arrays are too large for any device");
    }
    std::erase_if(live, [&](const auto& entry) { return last_use[entry.second.buffer] <= k; });
  }
  layout.bytes += kVectorOverrunBytes;
  return layout;
}

}  // namespace gradport
