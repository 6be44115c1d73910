#include "core/language/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/language/messages.h"

namespace gradport {
namespace {

// Longest first.
constexpr absl::string_view kSymbols[] = {"...", "**", "//", "<=", ">=", "==", "!=", "+=", "+",
                                          "-",   "*",  "/",  "%",  "@",  "<",  ">",  "=",  "&",
                                          "|",   "~",  "(",  ")",  "[",  "]",  ",",  ":",  "."};

// Letters of any script are allowed. The two lead bytes left out start the spaces, dashes, quotes
// and operators that come with text pasted from a document.
bool IsWordByte(char byte) {
  if (!absl::ascii_isascii(byte)) return byte != '\xC2' && byte != '\xE2';
  return absl::ascii_isalnum(byte) || byte == '_';
}

class Lexer {
 public:
  explicit Lexer(absl::string_view text) : text_(text), rest_(text) {}

  std::vector<Token> Run() {
    while (!rest_.empty()) Step();
    if (!open_.empty())
      RefuseAt(text_, open_.back().position, absl::StrCat(open_.back().text, " is never closed"));
    Emit(Token::Type::kEnd, 0);
    return std::move(tokens_);
  }

 private:
  void Step() {
    const char first = rest_[0];
    if (first == ';' || (first == '\n' && open_.empty())) return Emit(Token::Type::kSeparator, 1);
    if (absl::ascii_isspace(first)) return Skip(1);
    if (first == '#') return Skip(std::min(rest_.find('\n'), rest_.size()));
    if (first == '`') return QuotedName();
    if (absl::ascii_isdigit(rest_[first == '.' && rest_.size() > 1 ? 1 : 0])) return Number();
    if (IsWordByte(first))
      return Emit(Token::Type::kWord, std::ranges::find_if_not(rest_, IsWordByte) - rest_.begin());
    Symbol();
  }

  // Takes in any letters that follow, so that 2x is one bad number.
  void Number() {
    size_t length = 1;
    for (; length < rest_.size(); ++length) {
      const char byte = rest_[length];
      const bool exponent_sign =
          (byte == '+' || byte == '-') && absl::ascii_tolower(rest_[length - 1]) == 'e';
      if (!IsWordByte(byte) && byte != '.' && !exponent_sign) break;
    }
    Emit(Token::Type::kNumber, length);
  }

  void QuotedName() {
    const size_t close = rest_.find_first_of("`\n", 1);
    if (close == absl::string_view::npos || rest_[close] != '`') Fail("` is never closed");
    if (close == 1) Fail("a name cannot be empty");
    Emit(Token::Type::kQuotedName, close + 1);
    tokens_.back().text = tokens_.back().text.substr(1, close - 1);
  }

  void Symbol() {
    const auto* symbol = std::ranges::find_if(
        kSymbols, [&](absl::string_view spelling) { return absl::StartsWith(rest_, spelling); });
    if (symbol == std::end(kSymbols)) {
      if (rest_[0] == '^') Fail("write ** for a power");
      if (rest_[0] == '!') Fail("write ~ for logical not");
      if (rest_[0] == '"' || rest_[0] == '\'') Fail("there are no strings; backticks quote a name");
      Fail("unexpected character");
    }
    Emit(Token::Type::kSymbol, symbol->size());
    if (*symbol == "(" || *symbol == "[") open_.push_back(tokens_.back());
    if ((*symbol == ")" || *symbol == "]") && !open_.empty()) open_.pop_back();
  }

  void Emit(Token::Type type, size_t length) {
    if (length > kMaxNameBytes)
      Fail(absl::StrCat("a name or number has at most ", kMaxNameBytes, " bytes"));
    tokens_.push_back({type, rest_.substr(0, length), position_});
    Skip(length);
  }

  void Skip(size_t length) {
    for (const char byte : rest_.substr(0, length)) {
      if (StartsCharacter(byte)) ++position_.column;
      if (byte == '\n') position_ = {position_.line + 1, 1};
    }
    rest_.remove_prefix(length);
  }

  [[noreturn]] void Fail(absl::string_view message) const { RefuseAt(text_, position_, message); }

  absl::string_view text_;
  absl::string_view rest_;
  Position position_{1, 1};
  std::vector<Token> tokens_;
  std::vector<Token> open_;
};

}  // namespace

std::vector<Token> Tokenize(absl::string_view text) { return Lexer(text).Run(); }

}  // namespace gradport
