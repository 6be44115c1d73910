// Merges the loops of a kernel's stages into one tree.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/plan/plan_builder.h"

namespace gradport {

// `sinks` are the stages that write buffers. The stages that they read are included too. Stages
// share a loop, unless one needs a total that is complete only when that loop ends. It then runs in
// a second loop. A value that both loops need is *carried* from the first in an array, or computed
// again, whichever is cheaper. `held` is how many elements the stages already hold in variables,
// which leaves less room for carried values.
RowKernel Nest(PlanBuilder& builder, absl::Span<const int> sinks, int64_t rows, int64_t parts = 1,
               int64_t held = 0);

}  // namespace gradport
