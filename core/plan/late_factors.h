// Moves multiplicands that are known late out of the sums of reverse mode, which saves a loop in
// each row.
//
// Take a mixed logit, logsumexp(sum(f, tasks), draws). Each task's adjoint is a multiple of its
// draw's softmax weight, which is known only after all tasks of all draws. If the weight stayed
// inside the sum over tasks, a second loop would have to compute `f` again. With the weight
// outside, that sum runs in the first loop, beside `f`.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/plan/traits.h"

namespace gradport {

// It changes only sums inside shared loops, and reorders only products of the chain rule.
std::vector<Value> TakeOutLateFactors(absl::Span<const Value> results, const Analysis& analysis);

}  // namespace gradport
