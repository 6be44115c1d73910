// Replaces the Check nodes of a graph, such as "a scale must be positive", with ordinary nodes.
// Every call runs a cheap test that finds the first broken check. Only a call that fails runs the
// search for the element at fault. All these functions throw GraphError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/selection.h"

namespace gradport {

// One check, with the values that are needed to test it and to describe its failure.
struct Condition {
  CheckInfo info;
  Value broken;  // True for each element that breaks the requirement and affects the result.
  Value shown;   // The numbers that a message quotes, in the shape of `broken`.
  Value rows;    // In a loop, each element's row, for CheckInfo::locate. Otherwise null.
};

using DataEvaluator = absl::FunctionRef<std::vector<HostArray>(absl::Span<const Value>)>;

// Returns the conditions that a call of `roots` can break. Those about the whole call come first,
// and then causes come before their effects. A condition that depends on data alone is tested here
// instead, and the model is refused if it is broken.
std::vector<Condition> OpenConditions(absl::Span<const Value> roots, DataEvaluator evaluate);

// Returns an int64 scalar: the index of the first mask that has a true element, or the number of
// masks if none has. `masks` must not be empty.
Value FirstBroken(absl::Span<const Value> masks);

// Returns two scalars for each condition: the position of its first broken element, and the number
// to quote for that element.
std::vector<Value> Findings(absl::Span<const Condition> conditions);

// Returns the message for a condition that is broken at `point`, or nothing if it holds there.
// `position` and `shown` are the computed values of its two Findings.
std::optional<std::string> Complaint(const Condition& condition, const HostArray& position,
                                     const HostArray& shown, int64_t point);

}  // namespace gradport
