// Reorders nested sums so that the sum across rows comes last, which leaves a kernel few totals.
//
// Suppose that all rows share the simulation draws `e`. Reverse mode sums the adjoint of `s * e`
// across the rows for each draw, and then sums that over the draws. The first sum has thousands of
// totals, so it needs a pass of its own. In the other order, each row sums over its draws and adds
// to a single total.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/plan/traits.h"

namespace gradport {

// Changes only sums whose terms have a shared loop.
std::vector<Value> SumAcrossRowsLast(absl::Span<const Value> results, const Analysis& analysis);

}  // namespace gradport
