// Choices about a plan that a caller may make. The defaults suit the device.
#pragma once

#include <cstdint>

namespace gradport {

enum class Schedule : uint8_t {
  kAuto,
  kGpu,  // A work-group takes tiles of rows through stages. Runs on any device.
  kCpu,  // A work-item takes a chunk of rows, eight at a time. Runs on any device.
};

enum class ScatterStrategy : uint8_t {
  kAuto,
  kPrivateCopies,   // Each work-item sums into its own copy of a small destination.
  kSortedSegments,  // For indices that are data: sorted once, then summed by segment.
  kLocalAtomics,    // Not repeatable.
  kGlobalAtomics,   // Not repeatable.
};

struct PlanOptions {
  Schedule schedule = Schedule::kAuto;
  // A scatter that cannot use this strategy is treated as with kAuto.
  ScatterStrategy scatter = ScatterStrategy::kAuto;
  // The GPU schedule acts as if the device had tensor cores, which is slow but runs anywhere.
  bool imitate_tensor_cores = false;

  bool operator==(const PlanOptions&) const = default;
};

}  // namespace gradport
