// Errors that say where in a model they arose.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/text.h"
#include "core/language/flat_graph.h"

namespace gradport {

// The longest name. Errors quote names whole, so this keeps them short.
inline constexpr int kMaxNameBytes = 256;

// "line 3, column 7", or "node 12 (matmul)" in a graph built by hand.
std::string PlaceOf(const FlatGraph& graph, int node);

// Where the text goes on, when `passed` starts at `start`.
Position PositionAfter(Position start, absl::string_view passed);

// Throws GraphError with the position, the message, and the line with a caret under it.
[[noreturn]] void RefuseAt(absl::string_view text, Position position, absl::string_view message);

// Runs `work`, and adds the node's place to any INVALID_ARGUMENT error that it throws.
void AtNode(const FlatGraph& graph, int node, absl::FunctionRef<void()> work);

// "; did you mean beta?", or nothing when no known name is near.
std::string Suggestion(absl::string_view name, absl::Span<const std::string> known);

}  // namespace gradport
