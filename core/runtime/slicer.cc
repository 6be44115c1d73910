#include "core/runtime/slicer.h"

#include <algorithm>

namespace gradport {

Slicer::Slicer(absl::Span<const Launch> launches, double work_per_second) {
  constexpr double kToStart = 5e-6;
  for (const Launch& launch : launches) {
    const double seconds = kToStart + launch.work / work_per_second;
    entries_.push_back(
        {launch.groups, launch.round, launch.narrow, seconds / static_cast<double>(launch.groups)});
  }
}

Slicer::Slice Slicer::From(Position begin) const {
  const std::lock_guard lock(mutex_);
  Slice slice{begin, begin};
  while (slice.end.launch < entries_.size()) {
    const auto [groups, round, narrow, seconds_per_group] = entries_[slice.end.launch];
    const double room = std::max(0.0, kSeconds - slice.seconds) / seconds_per_group;
    int64_t taken = groups - slice.end.group;
    if (room < static_cast<double>(taken)) {
      const int64_t rounds = static_cast<int64_t>(room) / round;
      taken = std::min(taken, round * std::max<int64_t>(rounds, slice.end == begin));
    }
    slice.seconds += static_cast<double>(taken) * seconds_per_group;
    if (!narrow) slice.wide_seconds += static_cast<double>(taken) * seconds_per_group;
    slice.end.group += taken;
    if (slice.end.group < groups) return slice;
    slice.end = {slice.end.launch + 1};
  }
  slice.last = true;
  return slice;
}

void Slicer::Took(const Slice& slice, double seconds) {
  const std::lock_guard lock(mutex_);
  // Not slice.seconds: other calls may have made the same correction while this one waited.
  double expected = 0;
  for (Position at = slice.begin; at < slice.end; at = {at.launch + 1}) {
    const Entry& entry = entries_[at.launch];
    expected += static_cast<double>(slice.GroupsFrom(at, entry.groups)) * entry.seconds_per_group;
  }
  // One odd time, such as a first launch's, must not upset the next call.
  const double factor = std::clamp(seconds / expected, 0.25, 4.0);
  for (size_t k = slice.begin.launch; Position{k} < slice.end; ++k)
    entries_[k].seconds_per_group *= factor;
}

}  // namespace gradport
