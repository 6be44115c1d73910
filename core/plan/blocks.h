// Lowers large products, Cholesky factors and triangular solves to block kernels (see plan.h). Each
// function returns the kernels that fill `buffer`.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// `root` is a large product, or an elementwise function of one.
std::vector<BlockKernel> ProductKernels(PlanBuilder& builder, Value root, int buffer);

// These two work in place. `buffer` must first hold the matrix's lower triangle, or the solve's
// right-hand side.
std::vector<BlockKernel> CholeskyKernels(PlanBuilder& builder, Value factor, int buffer);
std::vector<BlockKernel> SolveKernels(PlanBuilder& builder, Value solution, int buffer);

std::string Describe(const BlockKernel& block);

}  // namespace gradport
