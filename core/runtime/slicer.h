// Cuts a program's launches into slices of about 10 ms, so that other calls can use the device
// between them. Work-groups do not depend on each other, so the places of the cuts change no
// result.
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

  // A work-group of one launch.
  struct Position {
    size_t launch = 0;
    int64_t group = 0;

    auto operator<=>(const Position&) const = default;
  };
  struct Slice {
    Position begin, end;
    double seconds = 0;       // How long it is expected to take.
    double wide_seconds = 0;  // The part of `seconds` in launches that fill the device.
    bool last = false;

    // How many work-groups of the launch `at.launch` the slice has, from `at` on. `groups` is that
    // launch's total.
    int64_t GroupsFrom(Position at, int64_t groups) const {
      return (at.launch == end.launch ? end.group : groups) - at.group;
    }
  };

  // `work_per_second` is a first guess at the device's speed, which Took corrects.
  Slicer(absl::Span<const Launch> launches, double work_per_second);

  // Returns the slice that starts at `begin`. It has at least Launch::round work-groups, or else
  // all that are left of that launch.
  Slice From(Position begin) const;
  // Corrects the expected times of the slice's launches, from the time that it really took.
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
