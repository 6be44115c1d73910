#include "core/language/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/language/messages.h"
#include "core/language/quoting.h"

namespace gradport {
namespace {

// Longest first.
constexpr absl::string_view kSymbols[] = {"...", "**", "//", "<=", ">=", "==", "!=", "+=", "+", "-",
                                          "*",   "/",  "%",  "@",  "<",  ">",  "=",  "&",  "|", "~",
                                          "(",   ")",  "[",  "]",  ",",  ":",  ".",  "{",  "}"};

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
    if (absl::StartsWith(rest_, "``")) return Escaped(Token::Type::kQuotedName, "``");
    if (first == '`') return QuotedName();
    if (first == '"' || first == '\'') return Escaped(Token::Type::kString, rest_.substr(0, 1));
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
    Emit({Token::Type::kQuotedName, rest_.substr(1, close - 1), position_}, close + 1);
  }

  void Escaped(Token::Type type, absl::string_view quote) {
    size_t close = quote.size();
    for (; !absl::StartsWith(rest_.substr(close), quote); close += rest_[close] == '\\' ? 2 : 1) {
      if (close + 1 >= rest_.size() || rest_[close] == '\n')
        Fail(absl::StrCat(quote, " is never closed"));
    }
    std::optional<std::string> text = Unescape(rest_.substr(quote.size(), close - quote.size()));
    if (!text) Fail(R"(the escapes are \\ \" \' \` \n \r \t, and \x00 to \x7f)");
    if (text->empty() && type == Token::Type::kQuotedName) Fail("a name cannot be empty");
    const auto held = std::make_shared<const std::string>(*std::move(text));
    Emit({type, *held, position_, held}, close + quote.size());
  }

  void Symbol() {
    const auto* symbol = std::ranges::find_if(
        kSymbols, [&](absl::string_view spelling) { return absl::StartsWith(rest_, spelling); });
    if (symbol == std::end(kSymbols)) {
      if (rest_[0] == '^') Fail("write ** for a power");
      if (rest_[0] == '!') Fail("write ~ for logical not");
      Fail("unexpected character");
    }
    Emit(Token::Type::kSymbol, symbol->size());
    if (*symbol == "(" || *symbol == "[") open_.push_back(tokens_.back());
    if ((*symbol == ")" || *symbol == "]") && !open_.empty()) open_.pop_back();
  }

  void Emit(Token::Type type, size_t length) {
    Emit({type, rest_.substr(0, length), position_}, length);
  }

  void Emit(Token token, size_t length) {
    if (token.text.size() > kMaxNameBytes && token.type != Token::Type::kString)
      Fail(absl::StrCat("a name or number has at most ", kMaxNameBytes, " bytes"));
    tokens_.push_back(std::move(token));
    Skip(length);
  }

  void Skip(size_t length) {
    position_ = PositionAfter(position_, rest_.substr(0, length));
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
