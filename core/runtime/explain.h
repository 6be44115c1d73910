// Describes a finished plan.
#pragma once

#include "core/codegen/program.h"
#include "core/plan/plan.h"
#include "core/runtime/explanation.h"
#include "core/runtime/prepare.h"

namespace gradport {

Explanation Explain(const Prepared& prepared, const Plan& plan, const Program& program,
                    int64_t arena_bytes);

}  // namespace gradport
