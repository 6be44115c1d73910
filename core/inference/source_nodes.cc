#include "core/inference/source_nodes.h"

#include <algorithm>

namespace gradport::inference {

const FlatNode* FindDeclaration(const FlatGraph& source, const std::string& name) {
  const auto found = std::ranges::find_if(
      source.nodes, [&](const FlatNode& node) { return node.op == "param" && node.name == name; });
  return found == source.nodes.end() ? nullptr : &*found;
}

bool HasBounds(const FlatNode& declaration) {
  return declaration.keywords.contains("lower") || declaration.keywords.contains("upper");
}

std::vector<bool> NodesUnder(const FlatGraph& source, const std::vector<int>& roots) {
  std::vector<bool> under(source.nodes.size());
  for (const int root : roots) under[root] = true;
  for (size_t k = under.size(); k-- > 0;) {
    if (!under[k]) continue;
    for (const int operand : OperandsOf(source.nodes[k])) under[operand] = true;
  }
  return under;
}

std::vector<bool> MadeFrom(const FlatGraph& source,
                           absl::FunctionRef<bool(const FlatNode&)> is_wanted) {
  std::vector<bool> made;
  for (const FlatNode& node : source.nodes) {
    const bool opaque = RoleOf(node) || node.op == "levels";
    made.push_back(
        is_wanted(node) ||
        (!opaque && std::ranges::any_of(OperandsOf(node), [&](int k) -> bool { return made[k]; })));
  }
  return made;
}

std::vector<bool> MadeFromAny(const FlatGraph& source, const std::set<std::string>& parameters) {
  return MadeFrom(source, [&](const FlatNode& node) {
    return node.op == "param" && parameters.contains(node.name);
  });
}

}  // namespace gradport::inference
