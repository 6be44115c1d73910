#include "core/formula/syntax.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/language/quoting.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

std::string InQuotes(absl::string_view text, absl::string_view quote) {
  const std::string escaped = absl::StrCat("\\", quote);
  return absl::StrCat(
      quote,
      absl::StrReplaceAll(
          text, {{"\\", "\\\\"}, {quote, escaped}, {"\n", "\\n"}, {"\r", "\\r"}, {"\t", "\\t"}}),
      quote);
}

std::string DeparseName(absl::string_view name) {
  constexpr absl::string_view kReserved[] = {"if",    "else", "repeat", "while", "function",
                                             "for",   "next", "break",  "in",    "TRUE",
                                             "FALSE", "NULL", "Inf",    "NaN",   "NA"};
  const absl::string_view start = absl::StripPrefix(name, ".");
  const bool plain = std::ranges::all_of(name, IsNameByte) && !absl::StartsWith(name, "_") &&
                     (start.empty() || !absl::ascii_isdigit(start[0])) &&
                     std::ranges::count(kReserved, name) == 0;
  return plain ? std::string(name) : InQuotes(name, "`");
}

void Append(const Expr& expr, std::string& out) {
  using enum Expr::Kind;
  if (expr.kind == kColumn) return absl::StrAppend(&out, DeparseName(expr.text));
  if (expr.kind == kString) return absl::StrAppend(&out, InQuotes(expr.text, "\""));
  absl::StrAppend(&out, expr.text, expr.kind == kCall ? "(" : "");
  bool first = true;
  for (const auto& [tag, operand] : expr.operands) {
    if (expr.kind == kCall) {
      absl::StrAppend(&out, first ? "" : ", ", tag.empty() ? "" : DeparseName(tag) + " = ");
    } else if (!first) {
      const bool tight = tag == "/" || tag == "^" || tag == ":" || tag == "%%" || tag == "%/%";
      absl::StrAppend(&out, tight ? "" : " ", tag, tight ? "" : " ");
    }
    Append(*operand, out);
    first = false;
  }
  if (expr.kind == kCall) out += ')';
}

}  // namespace

std::string Deparse(const Expr& expr) {
  std::string text;
  Append(expr, text);
  return text;
}

std::string DeparseNumber(double number) {
  if (std::isinf(number)) return number > 0 ? "Inf" : "-Inf";
  // R, like AllDigits, takes the shorter of the fixed and the scientific form.
  const std::string digits = absl::StrFormat("%.15g", number);
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return AllDigits(number);
}

ExprPtr WithoutParentheses(ExprPtr expr) {
  while (expr->Calls("")) expr = expr->operands[0].expr;
  return expr;
}

void AddColumns(const Expr& expr, std::vector<std::string>& columns) {
  if (expr.kind == Expr::Kind::kColumn) columns.push_back(expr.text);
  for (const Expr::Operand& operand : expr.operands) AddColumns(*operand.expr, columns);
}

std::vector<ExprPtr> Arguments(const Expr& call, absl::Span<const absl::string_view> parameters,
                               int required) {
  const auto refuse = [&](const auto&... problem) {
    RefuseIn(call, problem..., "; the parameters are (", absl::StrJoin(parameters, ", "), ")");
  };
  std::vector<ExprPtr> arguments(parameters.size());
  for (const Expr::Operand& given : call.operands) {
    if (given.tag.empty()) continue;
    const auto starts = [&](absl::string_view name) { return absl::StartsWith(name, given.tag); };
    if (std::ranges::count_if(parameters, starts) != 1)
      refuse("there is no parameter ", Brief(given.tag));
    ExprPtr& argument = arguments[std::ranges::find_if(parameters, starts) - parameters.begin()];
    if (argument) refuse(given.tag, " is given twice");
    argument = given.expr;
  }
  for (const Expr::Operand& given : call.operands) {
    if (!given.tag.empty()) continue;
    const auto free = std::ranges::find(arguments, ExprPtr());
    if (free == arguments.end()) refuse("too many arguments");
    *free = given.expr;
  }
  for (int k = 0; k < required; ++k) {
    if (!arguments[k]) refuse(parameters[k], " is missing");
  }
  return arguments;
}

std::string Brief(absl::string_view text, size_t most_bytes) {
  std::string brief = Shortened(text, most_bytes);
  std::ranges::replace_if(brief, absl::ascii_iscntrl, ' ');
  return brief;
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
