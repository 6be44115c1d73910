#include "core/language/parser.h"

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/graph/error.h"
#include "core/language/expression_parser.h"
#include "core/language/hints.h"

namespace gradport {
namespace {

class StatementParser {
 public:
  StatementParser(FlatGraph& graph, const ModelLimits& limits)
      : graph_(graph), in_(graph, limits) {}

  void Run() {
    while (in_.Peek().type != Token::Type::kEnd) {
      if (in_.Peek().type != Token::Type::kSeparator) Statement();
      if (!AtStatementEnd()) in_.Unexpected("an operator or the end of the statement");
      in_.Take();
    }
  }

 private:
  bool AtStatementEnd() const {
    return in_.Peek().type == Token::Type::kSeparator || in_.Peek().type == Token::Type::kEnd;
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
      if (first.Is("for") || first.Is("while"))
        in_.Fail(first, "there are no loops: operations apply to whole arrays");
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

  void Declarations() {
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
    const int node = in_.Expression();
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
    if (AtStatementEnd() && !graph_.target.empty())
      in_.Fail(first, "this expression is not used; to add it to the target, write target += ...");
    graph_.result = left;
    bare_ = first;
  }

  FlatGraph& graph_;
  ExpressionParser in_;
  std::optional<Token> bare_;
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
