// Finds where a model takes the codes of text for quantities.
#pragma once

#include <string>
#include <vector>

#include "core/language/build.h"
#include "core/model/text_columns.h"

namespace gradport {

// A warning for each column whose codes reach a result through arithmetic. Codes that end as an
// index or in a comparison do not, so no function of the library needs a rule of its own.
std::vector<std::string> TextUsedAsNumbers(const FlatGraph& source, const BuiltModel& model,
                                           std::vector<TextColumn> columns);

}  // namespace gradport
