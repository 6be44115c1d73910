// Keeps integers from wrapping silently.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// `roots`, with a Check on each integer operation whose operands could make it overflow.
std::vector<Value> CheckOverflow(absl::Span<const Value> roots,
                                 absl::FunctionRef<std::string(Value)> place_of);

}  // namespace gradport
