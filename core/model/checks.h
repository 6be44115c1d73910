// Takes checks out of a graph, and turns them into ordinary nodes: a cheap test of which is the
// first to fail, and a search for the element at fault. All throw GraphError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/selection.h"

namespace gradport {

struct Condition {
  CheckInfo info;
  Value broken;  // Bools: the elements that break the requirement, and count.
  Value shown;   // What a message quotes, in the same shape.
  Value rows;    // Likewise, for CheckInfo::locate. Null outside loops.
};

using DataEvaluator = absl::FunctionRef<std::vector<HostArray>(absl::Span<const Value>)>;

// The conditions that a call of `roots` can break, those of the whole call first, and then causes
// before effects. Those that data alone decides are settled here: a broken one refuses the model.
std::vector<Condition> OpenConditions(absl::Span<const Value> roots, DataEvaluator evaluate);

// An int64 scalar: the position of the first of these masks that has a true element, or else their
// number. There must be one.
Value FirstBroken(absl::Span<const Value> masks);

// Two scalars for each condition: the position of its first broken element, and what it shows.
std::vector<Value> Findings(absl::Span<const Condition> conditions);

// The message for one condition, from its two findings at `point`. Nothing if it holds there.
std::optional<std::string> Complaint(const Condition& condition, const HostArray& position,
                                     const HostArray& shown, int64_t point);

}  // namespace gradport
