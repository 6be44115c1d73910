#include "core/language/quoting.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace gradport {
namespace {

// What may follow a backslash, and what each stands for.
constexpr absl::string_view kEscapes = "\\\"'`nrt";
constexpr absl::string_view kEscaped = "\\\"'`\n\r\t";

std::string Escape(absl::string_view text, char quote) {
  std::string escaped;
  for (const char byte : text) {
    if (byte != quote && byte != '\\' && !absl::ascii_iscntrl(byte)) {
      escaped += byte;
    } else if (const size_t known = kEscaped.find(byte); known != kEscaped.npos) {
      escaped += {'\\', kEscapes[known]};
    } else {
      absl::StrAppend(&escaped, "\\x", absl::Hex(byte, absl::kZeroPad2));
    }
  }
  return escaped;
}

}  // namespace

// The two lead bytes left out start the spaces, dashes, quotes and operators that come with text
// pasted from a document.
bool IsWordByte(char byte) {
  if (!absl::ascii_isascii(byte)) return byte != '\xC2' && byte != '\xE2';
  return absl::ascii_isalnum(byte) || byte == '_';
}

std::string QuoteName(absl::string_view name) {
  if (!name.empty() && !absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, IsWordByte))
    return std::string(name);
  const auto needs_escape = [](char byte) { return byte == '`' || absl::ascii_iscntrl(byte); };
  if (std::ranges::none_of(name, needs_escape)) return absl::StrCat("`", name, "`");
  return absl::StrCat("``", Escape(name, '`'), "``");
}

std::string QuoteString(absl::string_view text) {
  return absl::StrCat("\"", Escape(text, '"'), "\"");
}

std::string Shortened(absl::string_view text, size_t most_bytes) {
  size_t end = std::min(text.size(), most_bytes);
  while (end > 0 && end < text.size() && !StartsCharacter(text[end])) --end;
  return absl::StrCat(text.substr(0, end), end < text.size() ? "..." : "");
}

std::string QuoteBriefly(absl::string_view text) { return QuoteString(Shortened(text, 40)); }

std::optional<std::string> Unescape(absl::string_view inside) {
  std::string text;
  for (size_t k = 0; k < inside.size(); ++k) {
    if (inside[k] != '\\') {
      text += inside[k];
      continue;
    }
    const absl::string_view escape = inside.substr(++k, 3);
    if (const size_t known = escape.empty() ? kEscapes.npos : kEscapes.find(escape[0]);
        known != kEscapes.npos) {
      text += kEscaped[known];
      continue;
    }
    // A byte past ASCII could make text that is not UTF-8.
    int byte = 0;
    if (escape.size() < 3 || escape[0] != 'x' ||
        !std::ranges::all_of(escape.substr(1), absl::ascii_isxdigit) ||
        !absl::SimpleHexAtoi(escape.substr(1), &byte) || byte >= 0x80)
      return std::nullopt;
    text += static_cast<char>(byte);
    k += 2;
  }
  return text;
}

}  // namespace gradport
