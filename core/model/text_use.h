// Finds where a model uses the codes of a text column as quantities.
#pragma once

#include <string>
#include <vector>

#include "core/language/build.h"
#include "core/model/text_columns.h"

namespace gradport {

// Returns a warning for each column whose codes reach a result through arithmetic. Codes that are
// only used as indices or compared get none. The search follows the graph's nodes, so no function
// of the library needs a rule of its own.
std::vector<std::string> TextUsedAsNumbers(const FlatGraph& source, const BuiltModel& model,
                                           std::vector<TextColumn> columns);

}  // namespace gradport
