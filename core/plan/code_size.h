// Keeps the generated code in proportion to the graph.
//
// An element is computed wherever it is needed, so a node that is needed at two positions is
// written out twice, and so is everything below it. In M[0::2] @ M[1::2], each level would double
// the code.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/plan/traits.h"

namespace gradport {

// Finds each large expression that would be written out more than a few times, and marks its node
// as `pinned` or `cut` (see Traits). Returns the cut nodes that are computed from short arrays
// alone. The caller may count those as small, so that one work-group computes them whole.
std::vector<Value> LimitCopies(absl::Span<const Value> results, Analysis& analysis);

// Splits a long graph into segments that each fit in a kernel. A node that a later segment needs is
// marked as `cut`, so that it is stored.
void CutSegments(absl::Span<const Value> results, Analysis& analysis);

}  // namespace gradport
