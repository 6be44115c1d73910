// Lowers a group of loops to one kernel.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// It fills the buffers of all the group's stored results.
LoopKernel LowerLoops(PlanBuilder& builder, const LoopGroup& group);

std::vector<Expr> RootsOf(const LoopKernel& kernel);
std::vector<int> WritesOf(const LoopKernel& kernel);
std::string Describe(const LoopKernel& kernel);

}  // namespace gradport
