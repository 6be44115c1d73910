// Any text as a name or a string of the language, and back. No result holds a line end.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// Letters of any script, digits and the underscore.
bool IsWordByte(char byte);

// age, `Sepal.Length`, or ``two\nlines``: only double backticks take escapes.
std::string QuoteName(absl::string_view name);
// "north"
std::string QuoteString(absl::string_view text);
// The whole characters within the first `most_bytes`, followed by "..." if there are more.
std::string Shortened(absl::string_view text, size_t most_bytes);
// QuoteString of a shortened text, for a message.
std::string QuoteBriefly(absl::string_view text);

// The text between the quotes, with its escapes read. Nothing if one of them is unknown.
std::optional<std::string> Unescape(absl::string_view inside);

}  // namespace gradport
