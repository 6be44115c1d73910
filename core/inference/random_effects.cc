#include "core/inference/random_effects.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"

namespace gradport::inference {
namespace {

using Names = std::set<std::string>;

// What a node is computed from. Indices and sizes do not count.
struct Sources {
  Names parameters;
  bool data = false;
  // By data. Two such factors are a low-rank product, and neither is a scale.
  bool indexed = false;
  // The arrays of parameters in which it is a homogeneous polynomial, and its degree in them. So
  // `D @ b` has degree 1, and the residual `y - X @ b` has none.
  Names arrays;
  std::optional<int> degree = 0;
  Names penalised;  // The arrays that have a term of degree 2 in it, weighted by other parameters.

  bool observed() const { return data && degree != 1; }
};

bool IsOneOf(const FlatNode& node, std::initializer_list<absl::string_view> ops) {
  return absl::c_linear_search(ops, node.op);
}

bool IsSum(const FlatNode& node) { return IsOneOf(node, {"add", "subtract"}); }
bool IsProduct(const FlatNode& node) { return IsOneOf(node, {"multiply", "matmul", "dot"}); }
// Of its first argument.
bool IsLinear(const FlatNode& node) {
  return IsOneOf(node,
                 {"index", "negative", "transpose", "reshape", "sum", "mean", "cumsum", "divide"});
}

std::optional<int> DegreeOf(const FlatGraph& source, const FlatNode& node,
                            const std::vector<Sources>& all) {
  std::vector<int> degrees;
  for (const int operand : node.args) {
    if (!all[operand].degree) return std::nullopt;
    degrees.push_back(*all[operand].degree);
  }
  if (std::ranges::all_of(degrees, [](int degree) { return degree == 0; })) return 0;
  const int first = degrees.front();
  const int last = degrees.size() > 1 ? degrees.back() : 0;
  if (IsSum(node) && first == last) return first;
  if (IsProduct(node) && first + last <= 2) return first + last;
  if (IsLinear(node) && last == 0) return first;
  const FlatNode::Literal& exponent = source.nodes[node.args.back()].literal;
  const bool two = exponent == FlatNode::Literal(2.0) || exponent == FlatNode::Literal(int64_t{2});
  if (first == 1 && (node.op == "square" || (node.op == "power" && two))) return 2;
  return std::nullopt;
}

Sources SourcesOf(const FlatGraph& source, const FlatNode& node, const std::vector<Sources>& all) {
  if (node.op == "param" && node.args.empty()) return {.parameters = {node.name}};
  if (node.op == "param") return {.parameters = {node.name}, .arrays = {node.name}, .degree = 1};
  if (RoleOf(node)) return {.data = true};

  const auto add = [](const Names& from, Names& to) {
    constexpr size_t kMaxFollowed = 16;  // Keeps this linear in the size of the model.
    if (to.size() < kMaxFollowed) to.insert(from.begin(), from.end());
  };
  Sources sources = {.degree = DegreeOf(source, node, all)};
  std::vector<int> operands = node.args;
  if (node.op == "index") {
    sources.indexed = std::ranges::any_of(operands, [&](int k) { return all[k].data; });
    operands.resize(1);
  }
  for (const int operand : operands) {
    sources.data |= all[operand].data;
    add(all[operand].parameters, sources.parameters);
    add(all[operand].arrays, sources.arrays);
    if (IsSum(node) || IsProduct(node) || IsLinear(node))
      add(all[operand].penalised, sources.penalised);
  }
  // One element, such as `lambda[0]`, counts as a scalar.
  if (node.op == "index" && node.args.size() == 2 && source.nodes[node.args[1]].op == "literal") {
    sources.arrays.clear();
    sources.degree = 0;
  }
  if (sources.degree == 2 && sources.arrays.size() == 1 && sources.parameters.size() > 1)
    add(sources.arrays, sources.penalised);
  return sources;
}

}  // namespace

std::set<std::string> RandomEffects(const FlatGraph& source) {
  std::vector<Sources> sources;
  Names arrays;
  Names distributed;
  Names governed;  // By another parameter: as a setting, a factor or a multiplier.
  const auto note_governed = [&](const Sources& subject, const Sources& governor) {
    for (const std::string& name : subject.parameters) {
      if (governor.parameters.size() > governor.parameters.count(name)) governed.insert(name);
    }
  };
  for (const FlatNode& node : source.nodes) {
    sources.push_back(SourcesOf(source, node, sources));
    if (node.op == "param") {
      if (!node.args.empty()) arrays.insert(node.name);
    } else if (node.op == "sample" || absl::EndsWith(node.op, "_lpdf")) {
      if (node.args.empty() || sources[node.args[0]].observed()) continue;
      const Sources& subject = sources[node.args[0]];
      distributed.insert(subject.parameters.begin(), subject.parameters.end());
      for (const int setting : OperandsOf(node)) {
        if (setting != node.args[0]) note_governed(subject, sources[setting]);
      }
    } else if (IsProduct(node) && node.args.size() == 2) {
      const Sources& left = sources[node.args[0]];
      const Sources& right = sources[node.args[1]];
      if (left.observed() || right.observed() || (left.indexed && right.indexed)) continue;
      // A basis times its coefficients, `B @ z`, may have a scale, but is none.
      if (!right.data && (!left.data || right.degree == 0)) note_governed(left, right);
      if (!left.data && (!right.data || left.degree == 0)) note_governed(right, left);
    }
  }
  std::erase_if(governed, [&](const std::string& name) {
    return !arrays.contains(name) || !distributed.contains(name);
  });
  std::vector<int> terms = source.target;
  if (source.result) terms.push_back(*source.result);
  for (const int term : terms)
    governed.insert(sources[term].penalised.begin(), sources[term].penalised.end());
  return governed;
}

}  // namespace gradport::inference
