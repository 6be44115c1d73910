// Lowers a group of loops to one kernel.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// It fills the buffers of all the group's stored results.
RecurrenceKernel LowerRecurrences(PlanBuilder& builder, const RecurrenceGroup& group);

std::vector<Expr> RootsOf(const RecurrenceKernel& kernel);
std::vector<int> WritesOf(const RecurrenceKernel& kernel);
std::string Describe(const RecurrenceKernel& kernel);

}  // namespace gradport
