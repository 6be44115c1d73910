// Parses a model's text into a flat graph.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/limit.h"
#include "core/language/flat_graph.h"

namespace gradport {

// The graph that it returns has passed Validate. An error quotes the place, or names a limit.
absl::StatusOr<FlatGraph> Parse(absl::string_view text, const ModelLimits& limits = {});

}  // namespace gradport
