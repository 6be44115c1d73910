#include "core/language/analysis.h"

#include <algorithm>

#include "core/base/status.h"

namespace gradport {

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

}  // namespace gradport
