#include "core/language/loop_scopes.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "core/graph/error.h"
#include "core/language/messages.h"

namespace gradport {
namespace {

struct LoopOp {
  absl::string_view name;
  size_t arguments;
  absl::string_view first;  // How the op of the first argument starts.
};

constexpr LoopOp kLoopOps[] = {{"for_range", 1},           {"for_series", 1},
                               {"state", 2, "for_"},       {"next", 2, "state"},
                               {"end_for", 1, "for_"},     {"last", 2, "end_for"},
                               {"each_row", 2, "end_for"}, {"ode_time", 1},
                               {"ode_state", 1},           {"ode", 4, "ode_time"}};
constexpr absl::string_view kOdeOptions[] = {"rtol", "atol", "max_steps", "steps"};

class Scopes {
 public:
  explicit Scopes(const FlatGraph& graph) : graph_(graph) {}

  std::vector<std::vector<int>> Run() && {
    for (int k = 0; k < std::ssize(graph_.nodes); ++k) AtNode(graph_, k, [&] { Visit(k); });
    std::vector<int> roots = graph_.target;
    if (graph_.result) roots.push_back(*graph_.result);
    for (const FlatOutput& output : graph_.outputs) roots.push_back(output.node);
    for (const int root : roots) {
      if (around_[root].empty()) continue;
      AtNode(graph_, root, [] { Refuse("this belongs to a step of a loop, but is used outside"); });
    }
    return std::move(around_);
  }

 private:
  void Visit(int position) {
    const FlatNode& node = graph_.nodes[position];
    if (IsLoopOp(node.op)) CheckForm(node);
    const std::vector<int> operands = OperandsOf(node);
    std::set<int> loops;
    int depth = 0;
    for (size_t k = 0; k < operands.size(); ++k) {
      const std::vector<int> ended = Ended(node, k);
      for (const int loop : around_[operands[k]]) {
        if (std::ranges::count(ended, loop) == 0) loops.insert(loop);
      }
      if (!around_[operands[k]].empty()) depth = std::max(depth, depths_[operands[k]]);
    }
    if (node.op.starts_with("for_") || node.op.starts_with("ode_")) loops.insert(position);
    if (RoleOf(node) && !loops.empty()) Refuse("a declaration cannot be inside a loop");
    const bool leaves = node.op == "end_for" || node.op == "ode";
    if (depth + leaves > kMaxLoopDepth || loops.size() > 2 * kMaxLoopDepth)
      Refuse("loops nest at most ", kMaxLoopDepth, " deep");
    depths_.push_back(depth + leaves);
    around_.emplace_back(loops.begin(), loops.end());
  }

  // The loops that operand `k` may be inside of, though the node is not.
  std::vector<int> Ended(const FlatNode& node, size_t k) const {
    if (node.op == "end_for") return {node.args[0]};
    if (node.op == "each_row" || node.op == "last") return {graph_.nodes[node.args[0]].args[0]};
    if (node.op == "ode" && k < 3) return {node.args[0], node.args[1]};
    return {};
  }

  void CheckForm(const FlatNode& node) {
    const LoopOp& form = *std::ranges::find(kLoopOps, node.op, &LoopOp::name);
    const auto op_of = [&](int k) -> const std::string& { return graph_.nodes[node.args[k]].op; };
    if (node.op == "end_for" ? node.args.empty() : node.args.size() != form.arguments)
      Refuse(node.op, " takes ", form.arguments, " arguments");
    if (!absl::StartsWith(op_of(0), form.first))
      Refuse("the first argument of ", node.op, " must be a node whose op starts with ",
             form.first);
    if (node.op == "ode" && op_of(1) != "ode_state")
      Refuse("the second argument of ode must be an ode_state node");
    for (const auto& [keyword, argument] : node.keywords) {
      if (node.op != "ode") Refuse("it takes no keywords");
      if (std::ranges::count(kOdeOptions, keyword) == 0)
        Refuse("there is no parameter ", keyword, "; ode takes rtol, atol, max_steps and steps");
    }
    if (node.op == "state" || node.op == "next" || node.op == "end_for") {
      const int loop = node.op == "next" ? graph_.nodes[node.args[0]].args[0] : node.args[0];
      if (settled_.contains(loop)) Refuse("its loop has ended");
      if (node.op != "state" && !settled_.insert(node.args[0]).second)
        Refuse("the state already has a next value");
    }
    if (node.op == "end_for") CheckEnd(node);
  }

  // What the loop carries decides which loops are around it, so its end must name all of that.
  void CheckEnd(const FlatNode& end) const {
    std::set<int> named(end.args.begin(), end.args.end());
    for (int k = end.args[0]; k < std::ssize(around_); ++k) {
      const FlatNode& node = graph_.nodes[k];
      if (node.op != "state" && node.op != "next") continue;
      const FlatNode& state = node.op == "next" ? graph_.nodes[node.args[0]] : node;
      if (state.args[0] == end.args[0] && !named.contains(k))
        Refuse("it must list node ", k, ", as it must every state and next of its loop");
    }
  }

  const FlatGraph& graph_;
  std::vector<std::vector<int>> around_;
  std::vector<int> depths_;  // Of the ended loops that a node inside a loop is made from.
  std::set<int> settled_;    // Loops that have ended, and states that have a next value.
};

}  // namespace

bool IsLoopOp(absl::string_view op) { return std::ranges::count(kLoopOps, op, &LoopOp::name) > 0; }

std::vector<std::vector<int>> LoopsAround(const FlatGraph& graph) { return Scopes(graph).Run(); }

std::optional<int> IdsOfSeries(const FlatNode& node) {
  if (node.op == "for_series") return node.args[0];
  const bool hmm = node.op.starts_with("hmm_");
  if (!hmm && !node.op.starts_with("kalman_")) return std::nullopt;
  if (node.keywords.contains("subject")) return node.keywords.at("subject");
  return node.args.size() == (hmm ? 4 : 8) ? std::optional(node.args.back()) : std::nullopt;
}

}  // namespace gradport
