#include "core/language/grouping.h"

#include <algorithm>

#include "core/graph/error.h"
#include "core/language/loop_scopes.h"
#include "core/language/messages.h"

namespace gradport {
namespace {

bool PassesCodesOn(absl::string_view op) {
  constexpr absl::string_view kOps[] = {"add",  "broadcast_to", "concatenate", "flip",
                                        "list", "multiply",     "ravel",       "reshape",
                                        "sort", "stack",        "subtract",    "where"};
  return std::ranges::find(kOps, op) != std::end(kOps);
}

struct Traits {
  bool is_codes = false;
  bool takes_codes = false;
  bool from_groups = false;      // Through any number of steps, as is the next.
  bool from_parameters = false;  // Scalars do not count.
};

std::vector<Traits> TraitsOf(const FlatGraph& source) {
  std::vector<Traits> all;
  for (const FlatNode& node : source.nodes) {
    Traits traits = {.from_groups = node.op == "groups",
                     .from_parameters = node.op == "param" && !node.args.empty()};
    for (const int operand : RoleOf(node) ? std::vector<int>() : OperandsOf(node)) {
      traits.takes_codes |= all[operand].is_codes;
      traits.from_groups |= all[operand].from_groups;
      traits.from_parameters |= all[operand].from_parameters;
    }
    traits.is_codes = node.op == "groups" || (node.op == "index" && all[node.args[0]].is_codes) ||
                      (traits.takes_codes && PassesCodesOn(node.op));
    all.push_back(traits);
  }
  return all;
}

}  // namespace

std::vector<bool> FollowNewRows(const FlatGraph& source) {
  std::vector<bool> follow;
  for (const Traits& node : TraitsOf(source)) follow.push_back(node.is_codes || node.takes_codes);
  return follow;
}

std::set<std::string> OnlyGroups(const FlatGraph& source) {
  std::set<std::string> grouping, other;
  for (const FlatNode& node : source.nodes) {
    for (const int operand : OperandsOf(node)) {
      const bool groups = node.op == "groups" || IdsOfSeries(node) == operand;
      if (RoleOf(source.nodes[operand]))
        (groups ? grouping : other).insert(source.nodes[operand].name);
    }
  }
  std::erase_if(grouping, [&](const std::string& name) { return other.contains(name); });
  return grouping;
}

void CheckGroups(const FlatGraph& source) {
  const std::vector<Traits> traits = TraitsOf(source);
  for (int k = 0; k < std::ssize(traits); ++k) {
    if (!traits[k].takes_codes) continue;
    const FlatNode& node = source.nodes[k];
    const bool picks_parameters = node.op == "index" && traits[node.args[0]].from_parameters &&
                                  !traits[node.args[0]].from_groups;
    if (!picks_parameters && node.op != "levels" && node.op != "one_hot") continue;
    AtNode(source, k, [] {
      Refuse("the codes of groups(id) change with the rows; for parameters, write factor(id)");
    });
  }
}

}  // namespace gradport
