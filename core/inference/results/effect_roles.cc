#include "core/inference/results/effect_roles.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/inference/source_nodes.h"
#include "core/language/analysis.h"

namespace gradport::inference {
namespace {

std::vector<bool> MadeFromData(const FlatGraph& source) {
  return MadeFrom(source, [](const FlatNode& node) {
    return RoleOf(node) == Role::kData || RoleOf(node) == Role::kUndeclared;
  });
}

// The terms of the target, cut at each + and -.
std::set<int> Summands(const FlatGraph& source) {
  std::set<int> summands(source.target.begin(), source.target.end());
  if (source.result) summands.insert(*source.result);
  for (int k = static_cast<int>(source.nodes.size()) - 1; k >= 0; --k) {
    const FlatNode& node = source.nodes[k];
    if ((node.op == "add" || node.op == "subtract") && summands.erase(k) > 0) {
      summands.insert(node.args.begin(), node.args.end());
    }
  }
  return summands;
}

}  // namespace

std::vector<int> PriorTerms(const FlatGraph& source, const std::set<std::string>& parameters) {
  const std::vector<bool> of_data = MadeFromData(source);
  const std::vector<bool> of_parameters = MadeFromAny(source, parameters);
  std::vector<int> terms = source.target;
  std::erase_if(terms, [&](int term) { return of_data[term] || !of_parameters[term]; });
  return terms;
}

std::set<std::string> GroupEffects(const FlatGraph& source,
                                   const std::vector<std::string>& integrated) {
  const std::vector<bool> of_data = MadeFromData(source);
  const std::set<int> summands = Summands(source);
  std::set<std::string> effects;
  for (const auto& [name, role] : NamesOf(source)) {
    if (role != Role::kParam || std::ranges::count(integrated, name) == 0) continue;
    const std::vector<bool> uses = MadeFromAny(source, {name});
    bool observed = false;
    int others = 0;
    for (const int summand : summands) {
      if (!uses[summand]) continue;
      const FlatNode& node = source.nodes[summand];
      const bool density = node.op == "sample" || absl::EndsWith(node.op, "_lpdf") ||
                           absl::EndsWith(node.op, "_lpmf");
      if (density && !node.args.empty() && !uses[node.args[0]]) {
        observed = true;
      } else {
        others += of_data[summand] ? 1 : 2;
      }
    }
    // One summand with data is the likelihood, however it is written.
    if (others + (observed ? 1 : 0) > 1) effects.insert(name);
  }
  return effects;
}

absl::StatusOr<std::set<std::string>> GroupingData(const FlatGraph& source,
                                                   const std::vector<std::string>& integrated,
                                                   const std::vector<std::string>& outputs) {
  if (integrated.empty()) return std::set<std::string>();
  const std::vector<bool> of_effects = MadeFromAny(source, GroupEffects(source, integrated));
  FlatGraph unindexed = source;
  for (FlatNode& node : unindexed.nodes) {
    if (node.op == "index" && of_effects[node.args[0]]) node.args.resize(1);
  }
  GP_ASSIGN_OR_RETURN(std::set<std::string> names, NamesForOutputs(source, outputs));
  GP_ASSIGN_OR_RETURN(const std::set<std::string> others, NamesForOutputs(unindexed, outputs));
  for (const std::string& name : others) names.erase(name);
  for (const auto& [name, role] : NamesOf(source)) {
    if (role == Role::kInput) names.erase(name);
  }
  return names;
}

}  // namespace gradport::inference
