#include "core/language/parser.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/graph/error.h"
#include "core/language/expression_parser.h"
#include "core/language/habits.h"
#include "core/language/loop_scopes.h"

namespace gradport {
namespace {

constexpr absl::string_view kLoopForms =
    "there are no loops of this kind; write for i in range(n) { ... } or "
    "for i in series(id) { ... }";

class StatementParser {
 public:
  StatementParser(FlatGraph& graph, const ModelLimits& limits)
      : graph_(graph), in_(graph, limits) {}

  void Run() {
    while (in_.Peek().type != Token::Type::kEnd) {
      if (in_.Peek().type == Token::Type::kSeparator) {
        in_.Take();
      } else if (in_.Peek().Is("for") && in_.Peek(1).is_name() && in_.Peek(2).Is("in")) {
        StartLoop();
      } else {
        AtLoopEnd() ? EndLoop() : Statement();
        if (!AtStatementEnd()) in_.Unexpected("an operator or the end of the statement");
      }
    }
    if (!loops_.empty()) in_.Fail(loops_.back().brace, "{ is never closed");
  }

 private:
  struct OpenLoop {
    Token brace;
    FlatNode end;  // Its first argument is the loop.
    size_t first_term = 0, first_output = 0;
  };

  bool AtLoopEnd() const { return !loops_.empty() && in_.Peek().Is("}"); }

  bool AtStatementEnd() const {
    const Token::Type type = in_.Peek().type;
    return type == Token::Type::kSeparator || type == Token::Type::kEnd || AtLoopEnd();
  }

  // Keywords count only at the start and before a name, so any of them can also be a column.
  void Statement() {
    const Token& first = in_.Peek();
    const Token& second = in_.Peek(1);
    if (bare_) in_.Fail(*bare_, "only the last statement may be a bare expression");
    if (second.is_name()) {
      if (first.Is("data") || first.Is("param") || first.Is("input")) return Declarations();
      if (in_.Accept("def")) return Definition();
      if (in_.Accept("output")) return Output();
      if (first.Is("state") || first.Is("next")) return StatesOrNexts();
      if (first.Is("for") || first.Is("while")) in_.Fail(first, kLoopForms);
      if (first.Is("if")) in_.Unexpected("a statement");
    }
    if (first.is_name() && second.Is("=")) {
      Assignment();
    } else if (first.is_name() && second.Is("+=")) {
      if (!in_.Accept("target")) in_.Fail(second, "only target takes +=: a name is assigned once");
      in_.Take();
      graph_.target.push_back(in_.Expression());
    } else {
      SampleOrResult();
    }
  }

  void StartLoop() {
    const Token& word = in_.Take();
    if (bare_) in_.Fail(*bare_, "only the last statement may be a bare expression");
    if (loops_.size() == kMaxLoopDepth)
      in_.Fail(word, "loops nest at most ", kMaxLoopDepth, " deep");
    const Token& name = in_.Take();
    in_.Take();
    const Token& kind = in_.Take();
    if ((!kind.Is("series") && !kind.Is("range")) || !in_.Accept("(")) in_.Fail(kind, kLoopForms);
    const std::vector<int> ends = in_.Items(")");
    if (ends.empty() || ends.size() > (kind.Is("range") ? 2 : 1))
      in_.Fail(kind, "write series(id), range(stop) or range(start, stop)");
    const bool shifted = ends.size() == 2;
    const int over =
        shifted ? in_.Add({.op = "subtract", .args = {ends[1], ends[0]}}, kind) : ends[0];
    const int loop = in_.Add({.op = absl::StrCat("for_", kind.text), .args = {over}}, kind);
    in_.EnterLoop(name, shifted ? in_.Add({.op = "add", .args = {loop, ends[0]}}, kind) : loop);
    while (in_.Accept("\n")) continue;
    loops_.push_back({in_.Peek(),
                      {.op = "end_for", .args = {loop}, .position = word.position},
                      graph_.target.size(),
                      graph_.outputs.size()});
    in_.Expect("{");
  }

  void EndLoop() {
    const Token& brace = in_.Take();
    const OpenLoop& loop = loops_.back();
    const int end = in_.Add(loop.end, brace);
    const auto for_each_row = [&](int& node) {
      node = in_.Add(
          {.op = "each_row", .args = {end, node}, .position = graph_.nodes[node].position}, brace);
    };
    for (size_t k = loop.first_term; k < graph_.target.size(); ++k) for_each_row(graph_.target[k]);
    for (size_t k = loop.first_output; k < graph_.outputs.size(); ++k)
      for_each_row(graph_.outputs[k].node);
    in_.LeaveLoop(end);
    loops_.pop_back();
  }

  void StatesOrNexts() {
    const Token& word = in_.Take();
    if (loops_.empty()) in_.Fail(word, word.text, " belongs inside a loop: for i in ... { ... }");
    std::vector<int>& carried = loops_.back().end.args;
    do {
      const Token& name = in_.ExpectName();
      const int owner = word.Is("state") ? carried[0] : in_.OfThisLoop(name);
      if (word.Is("next") && (std::ranges::count(carried, owner) == 0 || owner == carried[0]))
        in_.Fail(name, name.text, " is not a state of this loop");
      if (in_.Peek().Is("["))
        in_.Fail(in_.Peek(), "a state is set whole, as in ", name.text, " = [a, b]");
      in_.Expect("=");
      carried.push_back(
          in_.Add({.op = std::string(word.text), .args = {owner, in_.Expression()}}, name));
      if (word.Is("state")) in_.Bind(name, carried.back());
    } while (in_.Accept(","));
  }

  void Declarations() {
    if (!loops_.empty()) in_.Fail(in_.Peek(), "a declaration cannot be inside a loop");
    in_.RequireDeclarations();
    const std::string role(in_.Take().text);
    while (true) {
      const Token& name = in_.ExpectName();
      FlatNode declaration{.op = role, .name = std::string(name.text)};
      if (in_.Accept("[")) declaration.args = in_.Items("]");
      if (in_.Accept("<")) Constraint(declaration);
      in_.Bind(name, in_.Add(std::move(declaration), name));
      if (!in_.Accept(",")) return;
    }
  }

  void Constraint(FlatNode& declaration) {
    while (true) {
      const Token& name = in_.ExpectName();
      if (in_.Accept("=")) {
        if (!declaration.keywords.emplace(name.text, in_.Arithmetic()).second)
          in_.Fail(name, name.text, " is given twice");
      } else {
        if (!declaration.constraint.empty()) in_.Fail(name, "a name takes one constraint");
        declaration.constraint = std::string(name.text);
      }
      if (!in_.Accept(",")) return in_.Expect(">");
    }
  }

  void Definition() {
    const Token& name = in_.ExpectName();
    in_.Expect("(");
    std::vector<Token> parameters;
    while (!in_.Peek().Is(")")) {
      parameters.push_back(in_.ExpectName());
      if (!in_.Accept(",")) break;
    }
    in_.Expect(")");
    in_.Expect("=");
    in_.Define(name, parameters);
  }

  void Output() {
    std::string name(in_.Peek().text);
    graph_.outputs.push_back({std::move(name), Assignment()});
  }

  int Assignment() {
    const Token& name = in_.Take();
    in_.Expect("=");
    int node = in_.Expression();
    // Another name for a state gets a node of its own, so that `next` and `last` tell them apart.
    if (graph_.nodes[node].op == "state")
      node = in_.Add({.op = "index", .args = {node, in_.Add({.op = "ellipsis"}, name)}}, name);
    in_.Bind(name, node);
    return node;
  }

  void SampleOrResult() {
    const Token& first = in_.Peek();
    const int left = in_.Expression();
    if (in_.Accept("~")) {
      const Token& name = in_.ExpectName();
      FlatNode sample{.op = "sample", .args = {left}, .name = std::string(name.text)};
      in_.Arguments(sample);
      graph_.target.push_back(in_.Add(std::move(sample), name));
      return;
    }
    if (AtStatementEnd() && (!graph_.target.empty() || !loops_.empty()))
      in_.Fail(first, "this expression is not used; to add it to the target, write target += ...");
    graph_.result = left;
    bare_ = first;
  }

  FlatGraph& graph_;
  ExpressionParser in_;
  std::optional<Token> bare_;
  std::vector<OpenLoop> loops_;
};

}  // namespace

absl::StatusOr<FlatGraph> Parse(absl::string_view text, const ModelLimits& limits) {
  GP_RETURN_IF_ERROR(limits.text_bytes.Check(text.size(), "bytes in the model's text"));
  const auto parse = [&] {
    FlatGraph graph{.text = PlainText(text)};
    StatementParser(graph, limits).Run();
    ThrowIfError(Validate(graph));
    return graph;
  };
  absl::StatusOr<FlatGraph> graph = Catching(parse);
  if (!absl::IsInvalidArgument(graph.status())) return graph;
  return Invalid(graph.status().message(), HintForText(text));
}

}  // namespace gradport
