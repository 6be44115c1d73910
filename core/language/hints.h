// Advice for those who write R. Each result is empty, or can be added to an error as it is.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// For an unknown function or distribution such as plogis, and an unknown name such as TRUE.
std::string HintForFunction(absl::string_view name);
std::string HintForConstant(absl::string_view name);

// For a text that does not parse, if it holds a formula or one of R's operators.
std::string HintForText(absl::string_view text);

}  // namespace gradport
