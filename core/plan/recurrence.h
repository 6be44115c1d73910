// Lowers a group of recurrences (a model's loops; see core/graph/loop.h) to one kernel.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// The kernel fills the buffer of every result in `group.stored`.
RecurrenceKernel LowerRecurrences(PlanBuilder& builder, const RecurrenceGroup& group);

// The expressions that a kernel evaluates, the buffers that it writes, and its line in `explain`.
std::vector<Expr> RootsOf(const RecurrenceKernel& kernel);
std::vector<int> WritesOf(const RecurrenceKernel& kernel);
std::string Describe(const RecurrenceKernel& kernel);

}  // namespace gradport
