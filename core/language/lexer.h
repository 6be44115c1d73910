// Splits a model's text into tokens.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/language/flat_graph.h"

namespace gradport {

struct Token {
  enum class Type : uint8_t {
    kWord,
    kQuotedName,  // Without its backticks. Never a keyword.
    kString,      // Without its quotes.
    kNumber,
    kSymbol,
    kSeparator,  // A semicolon, or the end of a line outside brackets.
    kEnd,
  };

  Type type = Type::kEnd;
  absl::string_view text;
  Position position;
  std::shared_ptr<const std::string> unescaped;  // Holds `text`, if that may have had escapes.

  bool is_name() const { return type == Type::kWord || type == Type::kQuotedName; }
  // Whether this is the given symbol or keyword.
  bool Is(absl::string_view spelling) const {
    return type != Type::kQuotedName && type != Type::kString && text == spelling;
  }
};

// The tokens point into `text`, and the last is kEnd. Throws GraphError.
std::vector<Token> Tokenize(absl::string_view text);

}  // namespace gradport
