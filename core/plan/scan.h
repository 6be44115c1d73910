// Lowers a scan to the kernels that fill its buffer.
#pragma once

#include <string>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

std::vector<ScanKernel> ScanKernels(PlanBuilder& builder, Value scan, int buffer);

std::string Describe(const ScanKernel& scan);

}  // namespace gradport
