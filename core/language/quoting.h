// Writes any text as a name or a string of the model language, and reads it back. Quoted text
// always fits on one line.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// True for the bytes of a plain name: letters of any script, digits and the underscore.
bool IsWordByte(char byte);

// Adds backticks where a name needs them: age, `Sepal.Length`, or ``two\nlines``. Only double
// backticks take escapes.
std::string QuoteName(absl::string_view name);
// Adds double quotes and escapes, as in "north".
std::string QuoteString(absl::string_view text);
// The whole characters within the first `most_bytes`, followed by "..." if there are more.
std::string Shortened(absl::string_view text, size_t most_bytes);
// QuoteString of a shortened text, for a message.
std::string QuoteBriefly(absl::string_view text);

// The text between the quotes, with its escapes read. Nothing if one of them is unknown.
std::optional<std::string> Unescape(absl::string_view inside);

}  // namespace gradport
