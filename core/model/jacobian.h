// Dense derivatives, as batches of forward or reverse passes.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// blocks[i][j] is the derivative of `outputs[i]` by `inputs[j]`, with the shape of the output
// followed by that of the input. The Jacobian of a gradient is a Hessian. Throws GraphError.
std::vector<std::vector<Value>> Jacobian(absl::Span<const Value> outputs,
                                         absl::Span<const Value> inputs);

}  // namespace gradport
