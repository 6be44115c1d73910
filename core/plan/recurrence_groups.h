// Decides which loops share a kernel, and which take several launches.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/plan/plan.h"

namespace gradport {

// Loops over the same series, which one thread runs one after another. A later one reads what the
// earlier ones gave for its own series, as reverse mode does.
struct RecurrenceGroup {
  std::vector<Value> loops;   // A result of each.
  std::vector<Value> stored;  // Their results that other kernels need.
};

using RecurrenceGroups = absl::flat_hash_map<Value, std::shared_ptr<const RecurrenceGroup>>;

// The group of each kLoop node. `order` has all that `results` need, operands first.
RecurrenceGroups GroupRecurrences(absl::Span<const Value> results, absl::Span<const Value> order,
                                  const DeviceFacts& device);

// Of the loop that gives `result`: what a step usually costs, and how many steps one launch takes.
double OperationsOfStep(Value result);
int64_t StepsInLaunch(Value result, const DeviceFacts& device);

}  // namespace gradport
