// Small helpers for UTF-8 text and for printing numbers. The clients use this header too.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace gradport {

// Removes a byte order mark, and turns every kind of line ending into \n.
inline std::string PlainText(absl::string_view text) {
  return absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

// False for the later bytes of a character in UTF-8.
inline bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// The shortest text that reads back as this float or double. StrCat keeps only six digits.
template <typename Float>
std::string AllDigits(Float number) {
  std::array<char, 32> text{};
  return {text.begin(), std::to_chars(text.begin(), text.end(), number).ptr};
}

}  // namespace gradport
