// Parses expressions into the nodes of a flat graph. Statements are in parser.cc.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/limit.h"
#include "core/language/flat_graph.h"
#include "core/language/lexer.h"
#include "core/language/messages.h"

namespace gradport {

// Methods that return an int return a node's position in the graph. Any may throw GraphError.
class ExpressionParser {
 public:
  // Reads `graph.text`, and adds nodes to `graph`.
  ExpressionParser(FlatGraph& graph, const ModelLimits& limits);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  bool Accept(absl::string_view spelling);
  void Expect(absl::string_view spelling);
  const Token& ExpectName();
  [[noreturn]] void Unexpected(absl::string_view expected) const;
  template <typename... Pieces>
  [[noreturn]] void Fail(const Token& at, const Pieces&... pieces) const {
    RefuseAt(graph_.text, at.position, absl::StrCat(pieces...));
  }

  int Expression();
  // An expression that stops before a comparison, as a bound stops before its closing >.
  int Arithmetic();
  // Expressions with commas between, up to and including `close`.
  std::vector<int> Items(absl::string_view close);
  // Adds the arguments in parentheses to `call`.
  void Arguments(FlatNode& call);
  // Parses the expression that follows as the body of a function.
  void Define(const Token& name, const std::vector<Token>& parameters);

  int Add(FlatNode node, const Token& at);
  void Bind(const Token& name, int node);
  // Makes every undeclared name an error, including those that were already used.
  void RequireDeclarations();

  // Until the loop ends, `row` names this node, whatever it named before.
  void EnterLoop(const Token& row, int node);
  // From now on, the names that were bound in the loop have an axis of rows.
  void LeaveLoop(int end);
  // The node of a name that the innermost open loop itself has bound, or -1.
  int OfThisLoop(const Token& name) const;

 private:
  // A `def`, whose body is copied at each call. In the body, positions from `base` on refer to the
  // function's parameters, and then to the body's own nodes.
  struct Definition {
    int base = 0;
    int parameters = 0;
    std::vector<FlatNode> body;
    int result = 0;
  };

  struct OpenLoop {
    absl::string_view row;
    std::optional<int> hidden;  // What `row` named before the loop.
    std::vector<absl::string_view> names;
  };

  int Binary(int precedence);
  int Unary();
  int Postfix();
  int Primary();
  int Subscript();
  int Number(const Token& token);
  int Name(const Token& token);
  int FunctionCall(const Token& name);
  int AfterLoops(const Token& name, const char* innermost_op);
  void MoreArguments(FlatNode& call);
  int Last();
  int Ode(const Token& name);
  int Expand(const Definition& definition, const FlatNode& call, const Token& name);
  [[noreturn]] void AssignedTwice(const Token& name) const;
  [[noreturn]] void UnknownName(const Token& name) const;

  FlatGraph& graph_;
  ModelLimits limits_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  int64_t size_ = 0;

  absl::flat_hash_map<absl::string_view, int> names_;
  absl::flat_hash_map<absl::string_view, int> parameters_;  // Of the function being defined.
  absl::flat_hash_map<absl::string_view, Definition> definitions_;
  absl::flat_hash_map<absl::string_view, Token> free_names_;  // With the first use of each.
  std::vector<OpenLoop> loops_;
  // For each name from loops that have ended: their end_for nodes, from the innermost out.
  absl::flat_hash_map<absl::string_view, std::vector<int>> ends_;
  std::optional<Token> first_free_name_;
  bool declarations_required_ = false;
};

}  // namespace gradport
