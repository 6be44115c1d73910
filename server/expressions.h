// What can be read off a model's source, without any array.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Each node as a short text, such as "factor(id)". Equal expressions have equal texts in any model
// and release, and others do not.
std::vector<std::string> ExpressionTexts(const FlatGraph& source);

// The parameters, and the names that `outputs` need once sizes are as fitted.
absl::StatusOr<std::set<std::string>> NamesForOutputs(const FlatGraph& source,
                                                      const std::vector<std::string>& outputs);

// The parameters that have a distribution whose scale, or other setting, is estimated too.
std::set<std::string> RandomEffects(const FlatGraph& source);

}  // namespace gradport
