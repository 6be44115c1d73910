// Lowers the nodes that do not go row by row. Each function returns the kernels that fill `buffer`.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// `root` is a large product, or the elementwise work that follows one.
std::vector<BlockKernel> ProductKernels(PlanBuilder& builder, Value root, int buffer);

// These two work in place: `buffer` starts as the lower triangle, or as the right-hand side.
std::vector<BlockKernel> CholeskyKernels(PlanBuilder& builder, Value factor, int buffer);
std::vector<BlockKernel> SolveKernels(PlanBuilder& builder, Value solution, int buffer);

std::string Describe(const BlockKernel& block);

}  // namespace gradport
