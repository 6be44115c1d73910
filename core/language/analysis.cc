#include "core/language/analysis.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace gradport {
namespace {

// What a node is computed from. Indices and sizes do not count.
struct Sources {
  std::set<std::string> parameters;
  bool data = false;
  bool indexed =
      false;  // By data. Two such factors are a low-rank product, and neither is a scale.
};

std::vector<Sources> SourcesOf(const FlatGraph& source) {
  constexpr size_t kMaxFollowed = 16;  // Keeps this linear in the size of the model.
  std::vector<Sources> all;
  for (const FlatNode& node : source.nodes) {
    Sources sources = {.data = RoleOf(node) && node.op != "param"};
    if (node.op == "param") sources.parameters = {node.name};
    std::vector<int> operands = RoleOf(node) ? std::vector<int>() : node.args;
    if (node.op == "index") {
      sources.indexed = std::ranges::any_of(operands, [&](int k) { return all[k].data; });
      operands.resize(1);
    }
    for (const int operand : operands) {
      sources.data |= all[operand].data;
      if (sources.parameters.size() >= kMaxFollowed) continue;
      sources.parameters.insert(all[operand].parameters.begin(), all[operand].parameters.end());
    }
    all.push_back(std::move(sources));
  }
  return all;
}

}  // namespace

std::vector<bool> NeededNodes(const FlatGraph& source, std::vector<bool> needed,
                              absl::FunctionRef<bool(int)> is_fitted) {
  for (int k = static_cast<int>(needed.size()) - 1; k >= 0; --k) {
    const FlatNode& node = source.nodes[k];
    if (node.op == "param") needed[k] = true;
    if (!needed[k]) continue;
    for (const auto& [keyword, argument] : node.keywords) needed[argument] = true;
    if ((node.op == "param" || node.op == "levels") && is_fitted(k)) continue;
    for (const int argument : node.args) needed[argument] = true;
  }
  return needed;
}

bool TargetUses(const FlatGraph& source, const std::string& data) {
  std::vector<bool> uses;
  for (const FlatNode& node : source.nodes) {
    bool used = node.op == "data" && node.name == data;
    for (const int operand : OperandsOf(node)) used |= uses[operand];
    uses.push_back(used);
  }
  return (source.result && uses[*source.result]) ||
         std::ranges::any_of(source.target, [&](int term) -> bool { return uses[term]; });
}

absl::StatusOr<std::set<std::string>> NamesForOutputs(const FlatGraph& source,
                                                      const std::vector<std::string>& outputs) {
  std::vector<bool> needed(source.nodes.size());
  for (const std::string& name : outputs) {
    const auto output = std::ranges::find(source.outputs, name, &FlatOutput::name);
    if (output == source.outputs.end()) return Invalid("the model has no output `", name, "`");
    needed[output->node] = true;
  }
  needed = NeededNodes(source, std::move(needed), [](int) { return true; });
  std::set<std::string> names;
  for (size_t k = 0; k < needed.size(); ++k) {
    if (needed[k] && RoleOf(source.nodes[k])) names.insert(source.nodes[k].name);
  }
  return names;
}

std::set<std::string> RandomEffects(const FlatGraph& source) {
  const std::vector<Sources> sources = SourcesOf(source);
  std::set<std::string> arrays;
  std::set<std::string> distributed;
  std::set<std::string> governed;  // By another parameter: as a setting, a factor or a multiplier.
  const auto note_governed = [&](const Sources& subject, const Sources& governor) {
    for (const std::string& name : subject.parameters) {
      if (governor.parameters.size() > governor.parameters.count(name)) governed.insert(name);
    }
  };
  for (const FlatNode& node : source.nodes) {
    if (node.op == "param") {
      if (!node.args.empty()) arrays.insert(node.name);
    } else if (node.op == "sample" || absl::EndsWith(node.op, "_lpdf")) {
      if (node.args.empty() || sources[node.args[0]].data) continue;
      const Sources& subject = sources[node.args[0]];
      distributed.insert(subject.parameters.begin(), subject.parameters.end());
      for (const int setting : OperandsOf(node)) {
        if (setting != node.args[0]) note_governed(subject, sources[setting]);
      }
    } else if ((node.op == "multiply" || node.op == "matmul") && node.args.size() == 2) {
      const Sources& left = sources[node.args[0]];
      const Sources& right = sources[node.args[1]];
      if (left.data || right.data || (left.indexed && right.indexed)) continue;
      note_governed(left, right);
      note_governed(right, left);
    }
  }
  std::erase_if(governed, [&](const std::string& name) {
    return !arrays.contains(name) || !distributed.contains(name);
  });
  return governed;
}

}  // namespace gradport
