#include "core/language/expression_parser.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/graph/error.h"
#include "core/language/habits.h"
#include "core/language/quoting.h"
#include "core/library/function.h"

// NOLINTBEGIN(misc-no-recursion): every cycle passes through Unary, which limits the depth.
namespace gradport {
namespace {

struct Infix {
  absl::string_view spelling;
  const char* op;
  int precedence;
};

constexpr int kComparison = 0;
constexpr Infix kInfixes[] = {
    {"<", "less", kComparison},
    {"<=", "less_equal", kComparison},
    {">", "greater", kComparison},
    {">=", "greater_equal", kComparison},
    {"==", "equal", kComparison},
    {"!=", "not_equal", kComparison},
    {"|", "logical_or", 1},
    {"&", "logical_and", 2},
    {"+", "add", 3},
    {"-", "subtract", 3},
    {"*", "multiply", 4},
    {"/", "divide", 4},
    {"//", "floor_divide", 4},
    {"%", "mod", 4},
    {"@", "matmul", 4},
};

const Infix* FindInfix(const Token& token) {
  const Infix* found =
      std::ranges::find_if(kInfixes, [&](const Infix& infix) { return token.Is(infix.spelling); });
  return found == std::end(kInfixes) ? nullptr : found;
}

std::optional<FlatNode> BuiltIn(const Token& token) {
  if (token.Is("None")) return FlatNode{.op = "none"};
  if (token.Is("True")) return FlatNode{.op = "literal", .literal = true};
  if (token.Is("False")) return FlatNode{.op = "literal", .literal = false};
  if (token.Is("pi")) return FlatNode{.op = "literal", .literal = std::numbers::pi};
  if (token.Is("inf")) return FlatNode{.op = "literal", .literal = HUGE_VAL};
  if (token.Is("nan")) return FlatNode{.op = "literal", .literal = std::nan("")};
  return std::nullopt;
}

}  // namespace

ExpressionParser::ExpressionParser(FlatGraph& graph, const ModelLimits& limits)
    : graph_(graph), limits_(limits), tokens_(Tokenize(graph.text)) {}

const Token& ExpressionParser::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::Take() {
  const Token& token = Peek();
  ++next_;
  return token;
}

bool ExpressionParser::Accept(absl::string_view spelling) {
  if (!Peek().Is(spelling)) return false;
  Take();
  return true;
}

void ExpressionParser::Expect(absl::string_view spelling) {
  if (!Accept(spelling)) Unexpected(spelling);
}

const Token& ExpressionParser::ExpectName() {
  if (!Peek().is_name()) Unexpected("a name");
  return Take();
}

void ExpressionParser::Unexpected(absl::string_view expected) const {
  const Token& found = Peek();
  if (found.Is("and") || found.Is("or")) Fail(found, "write & and |, as in (x > 0) & (y < 1)");
  if (found.Is("if")) Fail(found, "write where(condition, a, b) to choose between values");
  if (found.Is("//")) Fail(found, "comments start with #");
  if (found.type == Token::Type::kString)
    Fail(found, "expected ", expected, ", but found a string; backticks quote a name");
  const bool at_end = found.type == Token::Type::kEnd || found.Is("\n");
  Fail(found, "expected ", expected, ", but found ", at_end ? "the end of the line" : found.text);
}

int ExpressionParser::Add(FlatNode node, const Token& at) {
  // A long list counts as many nodes, because definitions copy it.
  size_ += 1 + static_cast<int64_t>(node.args.size() + node.keywords.size()) / 4;
  ThrowIfError(limits_.nodes.Check(size_, "nodes in the model, with definitions expanded"));
  if (node.position.line == 0) node.position = at.position;
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

void ExpressionParser::Bind(const Token& name, int node) {
  if (const auto use = free_names_.find(name.text); use != free_names_.end())
    Fail(use->second, name.text, " is used before it is assigned, on line ", name.position.line);
  if (!names_.emplace(name.text, node).second) AssignedTwice(name);
  for (OpenLoop& loop : loops_) loop.names.push_back(name.text);
}

void ExpressionParser::AssignedTwice(const Token& name) const {
  const bool changes_in_loop = !loops_.empty() && !ends_.contains(name.text);
  Fail(name, name.text, " already has a value: a name is assigned once",
       changes_in_loop ? ". A loop carries a value from step to step with state and next" : "");
}

void ExpressionParser::EnterLoop(const Token& row, int node) {
  OpenLoop& loop = loops_.emplace_back(OpenLoop{row.text});
  if (names_.contains(row.text)) loop.hidden = names_.at(row.text);
  if (ends_.contains(row.text)) Fail(row, row.text, " already has a value, from an earlier loop");
  names_[row.text] = node;
}

void ExpressionParser::LeaveLoop(int end) {
  const OpenLoop& loop = loops_.back();
  for (const absl::string_view name : loop.names) ends_[name].push_back(end);
  names_.erase(loop.row);
  if (loop.hidden) names_[loop.row] = *loop.hidden;
  loops_.pop_back();
}

int ExpressionParser::OfThisLoop(const Token& name) const {
  const bool own = std::ranges::count(loops_.back().names, name.text) > 0;
  return own && !ends_.contains(name.text) ? names_.at(name.text) : -1;
}

int ExpressionParser::AfterLoops(const Token& name, const char* innermost_op) {
  int node = names_.at(name.text);
  for (const int end : ends_.at(name.text))
    node = Add({.op = std::exchange(innermost_op, "each_row"), .args = {end, node}}, name);
  return node;
}

int ExpressionParser::Last() {
  Expect("(");
  const Token& name = Take();
  if (!ends_.contains(name.text) || parameters_.contains(name.text) || !Accept(")"))
    Fail(name, "last takes one name from a loop that has ended; for an array, write x[-1]");
  return AfterLoops(name, "last");
}

int ExpressionParser::Ode(const Token& name) {
  constexpr absl::string_view kUsage =
      "write ode(f, y0, t0, t1, args...), after def f(t, y, args...)";
  const Token& function = Peek(1);
  if (!definitions_.contains(function.text) || !Peek(2).Is(",")) Fail(function, kUsage);
  next_ += 3;
  FlatNode call;
  MoreArguments(call);
  if (call.args.size() < 3) Fail(name, kUsage);
  const int time = Add({.op = "ode_time", .args = {call.args[1]}}, name);
  const int state = Add({.op = "ode_state", .args = {call.args[0]}}, name);
  FlatNode rate{.args = {time, state}};
  rate.args.insert(rate.args.end(), call.args.begin() + 3, call.args.end());
  const int slope = Expand(definitions_.at(function.text), rate, function);
  return Add({.op = "ode", .args = {time, state, slope, call.args[2]}, .keywords = call.keywords},
             name);
}

void ExpressionParser::RequireDeclarations() {
  if (first_free_name_) UnknownName(*first_free_name_);
  declarations_required_ = true;
}

void ExpressionParser::UnknownName(const Token& name) const {
  if (const std::string hint = HintForConstant(name.text); !hint.empty())
    Fail(name, "unknown name ", name.text, hint);
  std::vector<std::string> known;
  for (const auto* scope : {&names_, &parameters_}) {
    for (const auto& [known_name, node] : *scope) known.emplace_back(known_name);
  }
  const std::string suggestion = Suggestion(name.text, known);
  Fail(name, "unknown name ", name.text,
       suggestion.empty() ? "; declare it first, with data, param or input" : suggestion);
}

int ExpressionParser::Expression() { return Binary(kComparison); }

int ExpressionParser::Arithmetic() { return Binary(kComparison + 1); }

int ExpressionParser::Binary(int precedence) {
  int left = Unary();
  bool compared = false;
  while (const Infix* infix = FindInfix(Peek())) {
    if (infix->precedence < precedence) break;
    const Token& at = Take();
    if (infix->precedence == kComparison && std::exchange(compared, true))
      Fail(at, "put each comparison in parentheses, as in (x > 0) & (y < 1)");
    left = Add({.op = infix->op, .args = {left, Binary(infix->precedence + 1)}}, at);
  }
  return left;
}

int ExpressionParser::Unary() {
  const Token& first = Peek();
  ThrowIfError(limits_.nesting.Check(++depth_, "levels of nested expressions"));
  int node = 0;
  if (Accept("-")) {
    node = Add({.op = "negative", .args = {Unary()}}, first);
  } else if (Accept("~")) {
    node = Add({.op = "logical_not", .args = {Unary()}}, first);
  } else if (Accept("+")) {
    node = Unary();
  } else {
    node = Postfix();
    if (const Token& at = Peek(); Accept("**"))
      node = Add({.op = "power", .args = {node, Unary()}}, at);
  }
  --depth_;
  return node;
}

int ExpressionParser::Postfix() {
  int node = Primary();
  while (true) {
    const Token& at = Peek();
    if (Accept(".")) {
      Expect("T");
      node = Add({.op = "transpose", .args = {node}}, at);
    } else if (Accept("[")) {
      FlatNode index{.op = "index", .args = {node, Subscript()}};
      while (Accept(",") && !Peek().Is("]")) index.args.push_back(Subscript());
      Expect("]");
      node = Add(std::move(index), at);
    } else {
      return node;
    }
  }
}

int ExpressionParser::Subscript() {
  const Token& first = Peek();
  if (Accept("...")) return Add({.op = "ellipsis"}, first);
  const auto bound = [&] {
    const bool absent = Peek().Is(":") || Peek().Is(",") || Peek().Is("]");
    return absent ? Add({.op = "none"}, first) : Expression();
  };
  const int start = first.Is(":") ? bound() : Expression();
  if (!Accept(":")) return start;
  const int stop = bound();
  const int step = Accept(":") ? bound() : Add({.op = "none"}, first);
  return Add({.op = "slice", .args = {start, stop, step}}, first);
}

int ExpressionParser::Primary() {
  const Token& first = Peek();
  if (first.type == Token::Type::kNumber) return Number(Take());
  if (first.type == Token::Type::kString)
    return Add({.op = "literal", .literal = Take().unescaped}, first);
  if (first.is_name()) return Peek(1).Is("(") ? FunctionCall(Take()) : Name(Take());
  if (Accept("[")) return Add({.op = "list", .args = Items("]")}, first);
  if (!Accept("(")) Unexpected("an expression");
  if (Accept(")")) return Add({.op = "list"}, first);
  const int inner = Expression();
  if (!Accept(",")) {
    Expect(")");
    return inner;
  }
  std::vector<int> tuple = Items(")");
  tuple.insert(tuple.begin(), inner);
  return Add({.op = "list", .args = std::move(tuple)}, first);
}

std::vector<int> ExpressionParser::Items(absl::string_view close) {
  std::vector<int> items;
  while (!Peek().Is(close)) {
    items.push_back(Expression());
    if (!Accept(",")) break;
  }
  Expect(close);
  return items;
}

int ExpressionParser::Number(const Token& token) {
  std::string digits = absl::StrReplaceAll(token.text, {{"_", ""}});
  const bool imaginary = digits.ends_with('j');
  if (imaginary) digits.pop_back();
  if (!imaginary && digits.find_first_not_of("0123456789") == std::string::npos) {
    int64_t integer = 0;
    if (!absl::SimpleAtoi(digits, &integer))
      Fail(token, "this integer does not fit in 64 bits; add a point to make it a float");
    return Add({.op = "literal", .literal = integer}, token);
  }
  double real = 0;
  if (digits.find_first_not_of("0123456789.eE+-") != std::string::npos ||
      !absl::SimpleAtod(digits, &real))
    Fail(token, token.text, " is not a number");
  const int number = Add({.op = "literal", .literal = real}, token);
  if (!imaginary) return number;
  const int zero = Add({.op = "literal", .literal = 0.0}, token);
  return Add({.op = "complex", .args = {zero, number}}, token);
}

int ExpressionParser::Name(const Token& token) {
  if (Peek().Is(".") && Peek(1).is_name() && !Peek(1).Is("T")) {
    const std::string dotted = absl::StrCat(token.text, ".", Peek(1).text);
    if (const std::string hint = HintForFunction(dotted); !hint.empty())
      Fail(token, "unknown function ", dotted, hint);
    Fail(Peek(), "only .T may follow a name; write ", Peek(1).text, "(", token.text,
         ") for a function, or ", QuoteName(dotted), " for a name with a dot");
  }
  if (ends_.contains(token.text) && !parameters_.contains(token.text))
    return AfterLoops(token, "each_row");
  for (const auto* scope : {&parameters_, &names_}) {
    if (const auto found = scope->find(token.text); found != scope->end()) return found->second;
  }
  if (std::optional<FlatNode> built_in = BuiltIn(token)) return Add(*std::move(built_in), token);
  if (declarations_required_) UnknownName(token);
  free_names_.emplace(token.text, token);
  if (!first_free_name_) first_free_name_ = token;
  return Add({.op = "variable", .name = std::string(token.text)}, token);
}

void ExpressionParser::Arguments(FlatNode& call) {
  Expect("(");
  MoreArguments(call);
}

void ExpressionParser::MoreArguments(FlatNode& call) {
  while (!Peek().Is(")")) {
    if (const Token& first = Peek(); first.is_name() && Peek(1).Is("=")) {
      next_ += 2;
      if (!call.keywords.emplace(first.text, Expression()).second)
        Fail(first, first.text, " is given twice");
    } else {
      if (!call.keywords.empty()) Fail(first, "arguments with names come last");
      call.args.push_back(Expression());
    }
    if (!Accept(",")) break;
  }
  Expect(")");
}

int ExpressionParser::FunctionCall(const Token& name) {
  const bool defined = definitions_.contains(name.text);
  if (!defined && name.text == "last") return Last();
  if (!defined && name.text == "ode") return Ode(name);
  if (!defined && FindFunction(name.text) == nullptr) {
    if (FindDensity(name.text) != nullptr)
      Fail(name, name.text, " is a distribution: use it after ~, or add _lpdf or _lpmf");
    if (const std::string hint = HintForFunction(name.text); !hint.empty())
      Fail(name, "unknown function ", name.text, hint);
    std::vector<std::string> known = FunctionNames();
    for (const auto& [known_name, definition] : definitions_) known.emplace_back(known_name);
    Fail(name, "unknown function ", name.text, Suggestion(name.text, known));
  }
  FlatNode call{.op = std::string(name.text)};
  Arguments(call);
  return defined ? Expand(definitions_.at(name.text), call, name) : Add(std::move(call), name);
}

void ExpressionParser::Define(const Token& name, const std::vector<Token>& parameters) {
  if (definitions_.contains(name.text)) Fail(name, name.text, " is already defined");
  std::vector<FlatNode>& nodes = graph_.nodes;
  Definition definition{.base = static_cast<int>(nodes.size()),
                        .parameters = static_cast<int>(parameters.size())};
  for (const Token& parameter : parameters) {
    if (!parameters_.emplace(parameter.text, Add({}, parameter)).second)
      Fail(parameter, parameter.text, " is a parameter twice");
  }
  definition.result = Expression();
  definition.body.assign(nodes.begin() + definition.base + definition.parameters, nodes.end());
  nodes.resize(definition.base);
  parameters_.clear();
  definitions_.emplace(name.text, std::move(definition));
}

int ExpressionParser::Expand(const Definition& definition, const FlatNode& call,
                             const Token& name) {
  if (call.args.size() != definition.parameters || !call.keywords.empty())
    Fail(name, name.text, " takes ", definition.parameters, " arguments, by position");
  std::vector<int> copies = call.args;
  const auto copy_of = [&](int node) {
    return node < definition.base ? node : copies[node - definition.base];
  };
  for (FlatNode node : definition.body) {
    for (int& argument : node.args) argument = copy_of(argument);
    for (auto& [keyword, argument] : node.keywords) argument = copy_of(argument);
    copies.push_back(Add(std::move(node), name));
  }
  return copy_of(definition.result);
}

}  // namespace gradport
// NOLINTEND(misc-no-recursion)
