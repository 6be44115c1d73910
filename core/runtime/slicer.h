// Cuts a program's launches in slices of about 10 ms, so that others can have the device between
// them. Groups do not depend on each other, so where the cuts fall changes no result.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/types/span.h"
#include "core/codegen/launch.h"

namespace gradport {

// Thread-safe.
class Slicer {
 public:
  static constexpr double kSeconds = 0.01;

  // A group of a launch.
  struct Position {
    size_t launch = 0;
    int64_t group = 0;

    auto operator<=>(const Position&) const = default;
  };
  struct Slice {
    Position begin, end;
    double seconds = 0;       // Expected.
    double wide_seconds = 0;  // Of those, in launches that are not narrow.
    bool last = false;

    // How many of a launch's `groups` it has, from `at` on.
    int64_t GroupsFrom(Position at, int64_t groups) const {
      return (at.launch == end.launch ? end.group : groups) - at.group;
    }
  };

  // The rate is a first guess.
  Slicer(absl::Span<const Launch> launches, double work_per_second);

  // It has at least a round of groups, or all that are left of a launch.
  Slice From(Position begin) const;
  // Corrects what is expected of the slice's launches.
  void Took(const Slice& slice, double seconds);

 private:
  struct Entry {
    int64_t groups, round;
    bool narrow;
    double seconds_per_group;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace gradport
