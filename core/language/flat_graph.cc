#include "core/language/flat_graph.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "core/graph/error.h"
#include "core/language/grouping.h"
#include "core/language/habits.h"
#include "core/language/loop_scopes.h"
#include "core/language/messages.h"
#include "core/library/constraints.h"
#include "core/library/function.h"

namespace gradport {
namespace {

void CheckName(const std::string& name) {
  if (name.size() > kMaxNameBytes) Refuse("a name has at most ", kMaxNameBytes, " bytes");
}

void CheckCount(const FlatNode& node, size_t least, size_t most) {
  if (node.args.size() < least) Refuse("too few arguments: it takes at least ", least);
  if (node.args.size() > most) Refuse("too many arguments: it takes at most ", most);
  if (!node.keywords.empty()) Refuse("it takes no keywords");
}

void CheckLiteral(const FlatNode& node) {
  CheckCount(node, 0, 0);
  if (std::holds_alternative<std::monostate>(node.literal)) Refuse("the literal has no value");
  const auto* array = std::get_if<std::shared_ptr<const HostArray>>(&node.literal);
  if (array == nullptr) return;
  if (*array == nullptr || !IsValid((*array)->type.shape) ||
      (*array)->type.bytes() != std::ssize((*array)->bytes))
    Refuse("the literal's bytes do not fit its shape");
}

const Function& DensityOf(const FlatNode& sample) {
  if (const Function* density = FindDensity(sample.name)) return *density;
  if (const std::string hint = HintForFunction(sample.name); !hint.empty())
    Refuse("unknown distribution ", sample.name, hint);
  std::vector<std::string> known;
  for (const std::string& function : FunctionNames()) {
    absl::string_view name = function;
    if (absl::ConsumeSuffix(&name, "_lpdf") || absl::ConsumeSuffix(&name, "_lpmf"))
      known.emplace_back(name);
  }
  Refuse("unknown distribution ", sample.name, Suggestion(sample.name, known));
}

class Validator {
 public:
  explicit Validator(const FlatGraph& graph) : graph_(graph) {}

  void Run() {
    const int size = static_cast<int>(graph_.nodes.size());
    for (int i = 0; i < size; ++i) AtNode(graph_, i, [&] { CheckNode(graph_.nodes[i], i); });
    CheckGroups(graph_);

    const auto check_root = [&](int node, absl::string_view what) {
      if (node < 0 || node >= size)
        Refuse(what, " refers to node ", node, ", but the graph has ", size, " nodes");
    };
    for (const int term : graph_.target) check_root(term, "the target");
    if (graph_.result) check_root(*graph_.result, "the result");
    absl::flat_hash_set<absl::string_view> outputs;
    for (const FlatOutput& output : graph_.outputs) {
      CheckName(output.name);
      if (output.name.empty()) Refuse("an output needs a name");
      if (!outputs.insert(output.name).second) Refuse("two outputs are called ", output.name);
      check_root(output.node, absl::StrCat("output ", output.name));
    }
    if (graph_.result && !graph_.target.empty())
      Refuse("a model has a target or a result, not both");
    if (!graph_.result && graph_.target.empty() && graph_.outputs.empty())
      Refuse("the model computes nothing: it needs ~, target +=, an output or a last expression");
    LoopsAround(graph_);
  }

 private:
  void CheckNode(const FlatNode& node, int position) {
    CheckName(node.op);
    CheckName(node.name);
    CheckName(node.constraint);
    const auto check_reference = [&](int argument) {
      if (argument < 0 || argument >= position)
        Refuse("it refers to node ", argument, ", which is not an earlier node");
    };
    for (const int argument : node.args) check_reference(argument);
    for (const auto& [keyword, argument] : node.keywords) {
      CheckName(keyword);
      check_reference(argument);
    }
    if (node.op != "literal" && !std::holds_alternative<std::monostate>(node.literal))
      Refuse("it has a value, so its op must be literal");
    const std::optional<Role> role = RoleOf(node);
    if (!role && node.op != "sample" && !node.name.empty()) Refuse("it takes no name");
    if (role.value_or(Role::kUndeclared) == Role::kUndeclared && !node.constraint.empty())
      Refuse("only a declaration takes a constraint");
    list_depths_.push_back(0);
    if (role) return CheckDeclaration(node, *role);
    CheckOperation(node);
  }

  void CheckDeclaration(const FlatNode& node, Role role) {
    if (node.name.empty()) Refuse("it needs a name");
    const auto [earlier, added] = roles_.emplace(node.name, role);
    if (!added && (role != Role::kUndeclared || earlier->second != role))
      Refuse(node.name, " is declared twice; refer to its first node");
    if (role == Role::kUndeclared) return CheckCount(node, 0, 0);
    if (node.args.size() > kMaxRank) Refuse("an array has at most ", kMaxRank, " axes");
    CheckConstraintWords(node.constraint, KeywordsOf(node));
  }

  void CheckOperation(const FlatNode& node) {
    if (IsLoopOp(node.op)) return;  // LoopsAround checks these.
    if (node.op == "literal") return CheckLiteral(node);
    if (node.op == "none" || node.op == "ellipsis") return CheckCount(node, 0, 0);
    if (node.op == "slice") return CheckCount(node, 3, 3);
    if (node.op == "index") return CheckCount(node, 2, 2 * kMaxRank + 2);
    if (node.op == "list") {
      int& depth = list_depths_.back();
      for (const int item : node.args) depth = std::max(depth, list_depths_[item]);
      if (++depth > kMaxRank) Refuse("lists nest at most ", kMaxRank, " deep");
      return CheckCount(node, 0, node.args.size());
    }
    const Function* function = node.op == "sample" ? &DensityOf(node) : FindFunction(node.op);
    if (function == nullptr) Refuse("unknown operation", Suggestion(node.op, FunctionNames()));
    MatchParameters(*function, node.args.size(), KeywordsOf(node));
  }

  const FlatGraph& graph_;
  absl::flat_hash_map<absl::string_view, Role> roles_;
  std::vector<int> list_depths_;
};

}  // namespace

absl::Status Validate(const FlatGraph& graph) {
  const auto validate = [&] {
    Validator(graph).Run();
    return true;
  };
  return Catching(validate).status();
}

std::vector<std::string> KeywordsOf(const FlatNode& node) {
  std::vector<std::string> keywords;
  keywords.reserve(node.keywords.size());
  for (const auto& [keyword, argument] : node.keywords) keywords.push_back(keyword);
  return keywords;
}

std::vector<int> OperandsOf(const FlatNode& node) {
  std::vector<int> operands = node.args;
  for (const auto& [keyword, argument] : node.keywords) operands.push_back(argument);
  return operands;
}

std::optional<Role> RoleOf(const FlatNode& node) {
  if (node.op == "data") return Role::kData;
  if (node.op == "param") return Role::kParam;
  if (node.op == "input") return Role::kInput;
  if (node.op == "variable") return Role::kUndeclared;
  return std::nullopt;
}

std::vector<DeclaredName> NamesOf(const FlatGraph& graph) {
  std::vector<DeclaredName> names;
  absl::flat_hash_set<absl::string_view> seen;
  for (const FlatNode& node : graph.nodes) {
    const std::optional<Role> role = RoleOf(node);
    if (role && seen.insert(node.name).second) names.push_back({node.name, *role});
  }
  return names;
}

}  // namespace gradport
