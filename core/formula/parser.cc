// The text of a formula to trees, with R's precedence.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "core/formula/syntax.h"
#include "core/language/messages.h"
#include "core/language/quoting.h"

// NOLINTBEGIN(misc-no-recursion): every cycle passes through Nested, which limits the depth.
namespace gradport::formula {
namespace {

struct Operator {
  absl::string_view spelling;
  int precedence;
};

constexpr int kNegated = 2;  // What ! takes in.
constexpr int kPower = 7;
// A spelling comes before those that start it.
constexpr Operator kOperators[] = {{"**", kPower}, {"^", kPower}, {"||", 0},  {"|", 0},  {"&", 1},
                                   {"<=", 2},      {">=", 2},     {"==", 2},  {"!=", 2}, {"<", 2},
                                   {">", 2},       {"+", 3},      {"-", 3},   {"*", 4},  {"/", 4},
                                   {"%in%", 5},    {"%%", 5},     {"%/%", 5}, {":", 6}};

class Parser {
 public:
  Parser(absl::string_view text, absl::Span<const std::string> header, const ModelLimits& limits)
      : text_(PlainText(text)), rest_(text_), header_(header), limits_(limits) {}

  Sides Run() {
    Sides sides;
    if (!Accept("~")) {
      sides.left = Nested(0);
      if (!Accept("~")) Expected("an operator or ~");
    }
    sides.right = Nested(0);
    if (!Rest().empty()) Expected("an operator or the end of the formula");
    return sides;
  }

 private:
  absl::string_view Rest() { return rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  absl::string_view Take(size_t length) {
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  bool Accept(absl::string_view symbol) {
    if (!absl::StartsWith(Rest(), symbol)) return false;
    Take(symbol.size());
    return true;
  }

  const Operator* NextOperator() {
    const Operator* found = std::ranges::find_if(
        kOperators, [&](const Operator& op) { return absl::StartsWith(Rest(), op.spelling); });
    return found == std::end(kOperators) ? nullptr : found;
  }

  ExprPtr Make(Expr expr) {
    ThrowIfError(limits_.nodes.Check(++nodes_, "parts in the formula"));
    return std::make_shared<const Expr>(std::move(expr));
  }

  ExprPtr Nested(int precedence) {
    ThrowIfError(limits_.nesting.Check(++depth_, "levels of nested expressions"));
    ExprPtr expr = Chain(precedence);
    --depth_;
    return expr;
  }

  // Takes in the operators of at least this precedence.
  ExprPtr Chain(int precedence) {
    ExprPtr left = Unary();
    for (const Operator* op = NextOperator(); op && op->precedence >= precedence;) {
      const int level = op->precedence;
      Expr chain{.kind = Expr::Kind::kChain, .operands = {{"", left}}};
      for (; op && op->precedence == level; op = NextOperator()) {
        Take(op->spelling.size());
        // Powers group from the right.
        chain.operands.push_back(level == kPower
                                     ? Expr::Operand{"^", Nested(kPower)}
                                     : Expr::Operand{std::string(op->spelling), Nested(level + 1)});
      }
      left = Make(std::move(chain));
    }
    return left;
  }

  ExprPtr Unary() {
    for (const char* op : {"-", "+", "!"}) {
      if (!Accept(op)) continue;
      const ExprPtr operand = Nested(*op == '!' ? kNegated : kPower);
      return Make({.kind = Expr::Kind::kUnary, .text = op, .operands = {{"", operand}}});
    }
    if (Accept("(")) {
      const ExprPtr inner = Nested(0);
      if (!Accept(")")) Expected("an operator or )");
      return Make({.kind = Expr::Kind::kCall, .operands = {{"", inner}}});
    }
    return Primary();
  }

  ExprPtr Number() {
    double number = 0;
    const auto parsed = absl::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (parsed.ec != std::errc()) Fail("this number is out of range");
    Take(parsed.ptr - rest_.data());
    absl::ConsumePrefix(&rest_, "L");  // R's mark of an integer is no part of a name.
    return Make({Expr::Kind::kNumber, DeparseNumber(number), number});
  }

  std::string Quoted() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) Fail("this quote is never closed");
    std::optional<std::string> text = Unescape(rest_.substr(1, end - 1));
    if (!text) Fail("a backslash in these quotes starts no known escape");
    Take(end + 1);
    return *std::move(text);
  }

  // Empty when there is none.
  std::string Name() {
    if (!absl::StartsWith(Rest(), "`"))
      return std::string(Take(std::ranges::find_if_not(rest_, IsNameByte) - rest_.begin()));
    std::string name = Quoted();
    if (name.empty()) Fail("a name cannot be empty");
    return name;
  }

  std::optional<double> Constant(const std::string& name) const {
    if (name == "TRUE" || name == "FALSE") return name == "TRUE";
    if (name == "Inf") return HUGE_VAL;
    if (name != "T" && name != "F" && name != "pi") return std::nullopt;
    if (std::ranges::count(header_, name) > 0) return std::nullopt;
    return name == "pi" ? std::numbers::pi : name == "T";
  }

  ExprPtr Primary() {
    if (rest_.empty()) Expected("a term");
    if (rest_[0] == '"' || rest_[0] == '\'') return Make({Expr::Kind::kString, Quoted()});
    if (absl::ascii_isdigit(rest_[rest_[0] == '.' && rest_.size() > 1 ? 1 : 0])) return Number();
    const bool quoted = rest_[0] == '`';
    std::string name = Name();
    if (name.empty()) Expected("a term");
    if (name.size() > kMaxNameBytes)
      Fail(absl::StrCat("a name has at most ", kMaxNameBytes, " bytes"));
    // A package's name, as in splines::bs(x), is part of the coefficients' names.
    if (Accept("::")) name += "::" + Name();
    if (Accept("(")) return Call(std::move(name));
    const std::optional<double> constant = quoted ? std::nullopt : Constant(name);
    return Make({constant ? Expr::Kind::kNumber : Expr::Kind::kColumn, name, constant.value_or(0)});
  }

  ExprPtr Call(std::string name) {
    Expr call{Expr::Kind::kCall, std::move(name)};
    while (!Accept(")")) {
      if (!call.operands.empty() && !Accept(",")) Expected("an operator, a comma or )");
      const absl::string_view start = rest_;
      std::string tag = Name();
      if (tag.empty() || absl::StartsWith(Rest(), "==") || !Accept("=")) {
        tag.clear();
        rest_ = start;
      }
      call.operands.push_back({std::move(tag), Nested(0)});
    }
    return Make(std::move(call));
  }

  [[noreturn]] void Expected(absl::string_view what) {
    const bool in_name = !Rest().empty() && IsNameByte(rest_[0]);
    Fail(absl::StrCat("expected ", what,
                      in_name ? "; backticks quote a name that has spaces or signs" : ""));
  }

  [[noreturn]] void Fail(absl::string_view message) const {
    const absl::string_view passed = absl::ClippedSubstr(text_, 0, text_.size() - rest_.size());
    RefuseAt(text_, PositionAfter({1, 1}, passed), message);
  }

  const std::string text_;
  absl::string_view rest_;
  const absl::Span<const std::string> header_;
  const ModelLimits& limits_;
  int64_t nodes_ = 0;
  int depth_ = 0;
};

}  // namespace

Sides ParseSides(absl::string_view text, absl::Span<const std::string> header,
                 const ModelLimits& limits) {
  ThrowIfError(limits.text_bytes.Check(text.size(), "bytes in the formula"));
  return Parser(text, header, limits).Run();
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
