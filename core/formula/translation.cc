// Columns, operators, and the functions that take each row by itself.

#include "core/formula/translation.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/language/messages.h"
#include "core/language/quoting.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

using Kind = Translation::Kind;

struct Infix {
  absl::string_view spelling;  // R's.
  absl::string_view translated;
  Binding binding;
};

constexpr Infix kInfixes[] = {
    {"+", "+", Binding::kSum},          {"-", "-", Binding::kSum},
    {"*", "*", Binding::kProduct},      {"/", "/", Binding::kProduct},
    {"%%", "%", Binding::kProduct},     {"%/%", "//", Binding::kProduct},
    {"^", "**", Binding::kPower},       {"&", "&", Binding::kAnd},
    {"|", "|", Binding::kOr},           {"<", "<", Binding::kComparison},
    {"<=", "<=", Binding::kComparison}, {">", ">", Binding::kComparison},
    {">=", ">=", Binding::kComparison}, {"==", "==", Binding::kComparison},
    {"!=", "!=", Binding::kComparison}};

// Functions of one number. The model language's name follows where it differs.
constexpr absl::string_view kPlainFunctions =
    "abs acos acosh asin asinh atan atanh ceiling=ceil cos cosh digamma exp expm1 floor gamma "
    "lgamma log10 log1p log2 plogis=sigmoid pnorm=Phi qlogis=logit qnorm=inv_Phi sign sin sinh "
    "sqrt tan tanh trigamma trunc";
constexpr absl::string_view kOtherFunctions =
    "I as.factor as.integer as.numeric bs cbind cut factor ifelse interaction log max mean median "
    "min ns offset pmax pmin poly quantile relevel round scale sd strata sum var";

// For R's names that have no meaning here, or none in that place.
constexpr std::pair<absl::string_view, absl::string_view> kHints[] = {
    {"s te rcs pspline", "splines are written bs(x, df) or ns(x, df)"},
    {"C ordered as.ordered", "write factor(x), which compares each level with the first"},
    {"cluster", "clusters are an option of the fit, --cluster"},
    {"frailty", "group effects are written (1 | g)"},
    {"ar1 cs diag ou toep us", "group effects are written (x | g) or (x || g), and no other way"},
    {"is.na", "rows with a missing value are dropped, so make such a column in the table"},
    {"cbind Surv", "this must be the whole left side"},
    {"offset strata", "this must be a term of its own"}};

Translation Number(double number) { return {.phrase = Spelled(number), .varies = false}; }

Translation Applied(absl::string_view function, const std::vector<Translation>& arguments) {
  const auto text = [](std::string* out, const Translation& x) { *out += x.phrase.text; };
  return {.phrase = {absl::StrCat(function, "(", absl::StrJoin(arguments, ", ", text), ")")},
          .varies = std::ranges::any_of(arguments, &Translation::varies)};
}

Translation Joined(Translation left, absl::string_view spelling, const Translation& right) {
  const Infix& infix = *std::ranges::find(kInfixes, spelling, &Infix::spelling);
  const auto tighter = static_cast<Binding>(static_cast<int>(infix.binding) + 1);
  const bool chains = infix.binding != Binding::kComparison && infix.binding != Binding::kPower;
  std::string text = chains && left.phrase.binding >= infix.binding ? std::move(left.phrase.text)
                                                                    : left.phrase.As(tighter);
  const absl::string_view gap = infix.binding == Binding::kPower ? "" : " ";
  absl::StrAppend(&text, gap, infix.translated, gap, right.phrase.As(tighter));
  return {infix.binding < Binding::kSum ? Kind::kLogical : Kind::kNumber,
          {std::move(text), infix.binding},
          left.varies || right.varies};
}

Translation Truth(Translation x) {
  return x.kind == Kind::kLogical ? x : Joined(std::move(x), "!=", Number(0));
}

Translation Negation(const Translation& x) {
  return {Kind::kLogical, {"~" + Truth(x).phrase.As(Binding::kUnary), Binding::kUnary}, x.varies};
}

// Whether each row of `x`, which is the translation of `whole[0]`, is one of the `wanted`.
Translation Among(const Translation& x, const std::vector<ExprPtr>& wanted, const Expr& whole,
                  const Table& table) {
  std::optional<Translation> any;
  const auto add = [&](const Phrase& source, const Phrase& value) {
    const Translation test =
        Joined({.phrase = source, .varies = x.varies}, "==", {.phrase = value});
    any = any ? Joined(*std::move(any), "|", test) : test;
    ThrowIfError(ModelLimits().text_bytes.Check(any->phrase.text.size(), "bytes in one term"));
  };
  for (const ExprPtr& item : wanted) {
    if (x.kind != Kind::kFactor) {
      for (const double number : Constants(*item, table)) add(x.phrase, Spelled(number));
    } else if (const std::optional<int32_t> level = FindLevel(x, *item)) {
      add(x.source, {x.literals[*level]});
    }
  }
  if (!any) {
    RefuseIn(whole, "no row has such a label; the labels are ",
             Brief(absl::StrJoin(x.labels, ", "), 300));
  }
  any->varies = x.varies;
  return *std::move(any);
}

Translation Operations(const Expr& chain, const Table& table) {
  // A label may come first, as in "west" == region.
  const bool swapped = chain[0].kind == Expr::Kind::kString && chain.operands.size() == 2;
  Translation left = Translate(chain[swapped], table);
  for (size_t k = 1; k < chain.operands.size(); ++k) {
    const std::string& op = chain.operands[k].tag;
    const ExprPtr& operand = chain.operands[swapped ? 0 : k].expr;
    if (left.kind == Kind::kFactor && (op == "==" || op == "!=")) {
      left = Among(left, {operand}, chain, table);
      if (op == "!=") left = Negation(left);
      continue;
    }
    if (left.kind != Kind::kFactor || op != "%in%") RequireQuantity(left, chain[swapped]);
    if (op == ":" || op == "||") RefuseIn(chain, op, " has no meaning inside a function");
    if (op == "%in%") {
      left = Among(left, ItemsOf(operand), chain, table);
    } else if (op == "&" || op == "|") {
      left = Joined(Truth(std::move(left)), op, Truth(Quantity(*operand, table)));
    } else {
      left = Joined(std::move(left), op, Quantity(*operand, table));
    }
  }
  return left;
}

Translation ColumnOf(const std::string& name, const Table& table) {
  const auto& [type, legend] = table.columns.at(name);
  if (type.shape.size() == 1 && !legend.labels.empty()) return TextColumn(name, table);
  Translation x = {type.dtype == DType::kBool ? Kind::kLogical : Kind::kNumber, {QuoteName(name)}};
  x.column = name;
  if (type.shape.size() == 1) return x;
  x.kind = Kind::kMatrix;
  for (int64_t k = 0; k < type.shape[1]; ++k) {
    const bool named = k < legend.columns.size() && !legend.columns[k].name.empty();
    x.labels.push_back(named ? legend.columns[k].name : absl::StrCat(k + 1));
  }
  return x;
}

// A factor's numbers count its levels from 1.
Translation AsNumbers(const Expr& expr, const Table& table) {
  Translation x = Translate(expr, table);
  if (x.kind == Kind::kFactor) return Joined({.phrase = x.phrase}, "+", Number(1));
  RequireQuantity(x, expr);
  return x.kind == Kind::kLogical ? Applied("int", {x}) : x;
}

[[noreturn]] void UnknownFunction(const Expr& call) {
  const absl::string_view name = call.Callee();
  for (const auto& [names, hint] : kHints) {
    if (absl::c_linear_search(absl::StrSplit(names, ' '), name)) RefuseIn(call, hint);
  }
  const std::vector<std::string> known =
      absl::StrSplit(absl::StrCat(kPlainFunctions, " ", kOtherFunctions), absl::ByAnyChar(" ="));
  const bool misplaced = std::ranges::count(known, name) > 0;
  RefuseIn(call, "formulas have no function ", Brief(name),
           misplaced ? "" : Suggestion(name, known));
}

Translation FunctionCall(const Expr& call, const Table& table) {
  const auto quantity = [&](const ExprPtr& argument) { return Quantity(*argument, table); };
  const auto only = [&] { return Arguments(call, {"x"})[0]; };
  if (call.Calls("") || call.Calls("I")) return Translate(*only(), table);
  for (const absl::string_view names : absl::StrSplit(kPlainFunctions, ' ')) {
    if (call.Calls(names.substr(0, names.find('='))))
      return Applied(names.substr(names.find('=') + 1), {quantity(only())});
  }
  if (call.Calls("as.numeric")) return AsNumbers(*only(), table);
  if (call.Calls("as.integer")) return Applied("int", {AsNumbers(*only(), table)});
  if (call.Calls("log")) {
    const std::vector<ExprPtr> given = Arguments(call, {"x", "base"});
    const Translation natural = Applied("log", {quantity(given[0])});
    return given[1] ? Joined(natural, "/", Applied("log", {quantity(given[1])})) : natural;
  }
  if (call.Calls("round")) {
    const std::vector<ExprPtr> given = Arguments(call, {"x", "digits"});
    if (!given[1]) return Applied("round", {quantity(given[0])});
    const Translation unit = Number(std::pow(10, std::round(Constant(*given[1], table))));
    return Joined(Applied("round", {Joined(quantity(given[0]), "*", unit)}), "/", unit);
  }
  if (call.Calls("pmin") || call.Calls("pmax")) {
    const std::vector<ExprPtr> given = Arguments(call, {"x", "y"}, 2);
    return Applied(call.Calls("pmin") ? "minimum" : "maximum",
                   {quantity(given[0]), quantity(given[1])});
  }
  if (call.Calls("ifelse")) {
    const std::vector<ExprPtr> given = Arguments(call, {"test", "yes", "no"}, 3);
    return Applied("where", {Truth(quantity(given[0])), quantity(given[1]), quantity(given[2])});
  }
  if (const std::optional<double> summary = SummaryCall(call, table)) return Number(*summary);
  if (std::optional<Translation> factor = FactorCall(call, table)) return *std::move(factor);
  if (std::optional<Translation> basis = BasisCall(call, table)) return *std::move(basis);
  UnknownFunction(call);
}

}  // namespace

Phrase Spelled(double number) {
  if (!std::isfinite(number))
    return {std::isnan(number) ? "0 / 0" : number > 0 ? "1 / 0" : "-1 / 0", Binding::kProduct};
  std::string text = number == std::floor(number) && std::abs(number) < 1e15
                         ? absl::StrCat(static_cast<int64_t>(number))
                         : AllDigits(number);
  // Without a point, it would be read as an integer, and might not fit one.
  if (std::abs(number) >= 1e15 && text.find('e') == std::string::npos) text += ".0";
  return {text, number < 0 ? Binding::kUnary : Binding::kAtom};
}

std::string Listed(absl::Span<const double> numbers) {
  const auto spell = [](std::string* out, double number) { *out += Spelled(number).text; };
  return absl::StrCat("[", absl::StrJoin(numbers, ", ", spell), "]");
}

Translation Translate(const Expr& expr, const Table& table) {
  switch (expr.kind) {
    case Expr::Kind::kColumn:
      return ColumnOf(expr.text, table);
    case Expr::Kind::kNumber:
      return Number(expr.number);
    case Expr::Kind::kString:
      RefuseIn(expr, "a string can only be compared with a column of text, by ==, != or %in%");
    case Expr::Kind::kCall:
      return FunctionCall(expr, table);
    case Expr::Kind::kChain:
      return Operations(expr, table);
    case Expr::Kind::kUnary:
      break;
  }
  Translation x = Quantity(expr[0], table);
  if (expr.text == "+") return x;
  if (expr.text == "!") return Negation(x);
  return {Kind::kNumber, {"-" + x.phrase.As(Binding::kUnary), Binding::kUnary}, x.varies};
}

void RequireQuantity(const Translation& x, const Expr& expr) {
  if (x.kind == Kind::kFactor)
    RefuseIn(expr, "expected numbers, but found labels such as ", QuoteBriefly(x.labels[0]));
  if (x.kind == Kind::kMatrix) RefuseIn(expr, "expected one number a row, but found a matrix");
}

Translation Quantity(const Expr& expr, const Table& table) {
  Translation x = Translate(expr, table);
  RequireQuantity(x, expr);
  return x;
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
