// Model text to flat graph.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/language/flat_graph.h"

namespace gradport {

struct ParseLimits {
  int max_text_bytes = 1 << 22;
  int max_nesting = 200;
  int max_nodes = 1 << 18;  // After definitions are expanded.
};

// The graph has passed Validate. Errors are INVALID_ARGUMENT, and quote the place.
absl::StatusOr<FlatGraph> Parse(absl::string_view text, const ParseLimits& limits = {});

}  // namespace gradport
