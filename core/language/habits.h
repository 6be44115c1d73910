// Advice for users who bring the habits of R or Stan. Each result is empty, or is ready to be
// appended to an error message.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// For an unknown function or distribution such as plogis, and an unknown name such as TRUE.
std::string HintForFunction(absl::string_view name);
std::string HintForConstant(absl::string_view name);

// For a text that does not parse, if it holds a formula, an operator of R or syntax of Stan.
std::string HintForText(absl::string_view text);

}  // namespace gradport
