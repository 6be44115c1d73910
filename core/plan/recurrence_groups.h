// Decides which recurrences (a model's loops) share a kernel, and which need several launches.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"

namespace gradport {

// Recurrences over the same series, which one thread runs one after another. A later one reads the
// earlier ones' results for its own series only, as a reverse loop reads its forward loop's states.
struct RecurrenceGroup {
  std::vector<Value> loops;   // One kLoop node of each recurrence, in running order.
  std::vector<Value> stored;  // Their results that other kernels need.
};

using RecurrenceGroups = absl::flat_hash_map<Value, std::shared_ptr<const RecurrenceGroup>>;

// Returns the group of each kLoop node. `order` lists every node that `results` need, operands
// first.
RecurrenceGroups GroupRecurrences(absl::Span<const Value> results, absl::Span<const Value> order,
                                  const DeviceFacts& device);

// For the recurrence that gives `result`: the usual operations of one step, and how many steps fit
// in one launch. StepsInLaunch throws GraphError if a single step is too long.
double OperationsOfStep(Value result);
int64_t StepsInLaunch(Value result, const DeviceFacts& device);

}  // namespace gradport
