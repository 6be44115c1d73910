#include "core/model/integration.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/graph/traverse.h"
#include "core/language/messages.h"
#include "core/laplace/quadrature.h"
#include "core/model/build_options.h"

namespace gradport {

absl::Status CheckIntegration(const FlatGraph& source, const BoundData& data) {
  const auto& [names, quadrature] = data.integration;
  if (quadrature < 0 || quadrature > laplace::kMostNodes) {
    return Invalid("quadrature takes from 1 to ", laplace::kMostNodes, " nodes, not ", quadrature);
  }
  if (names.empty()) {
    return quadrature > 1 ? Invalid("quadrature needs parameters to integrate out")
                          : absl::OkStatus();
  }
  std::vector<std::string> parameters;
  for (const auto& [name, role] : NamesOf(source)) {
    if (role == Role::kParam) parameters.push_back(name);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(parameters, name) > 0) continue;
    return Invalid("cannot integrate out `", name.substr(0, kMaxNameBytes),
                   "`, which is not among the parameters: ",
                   parameters.empty() ? "none" : absl::StrJoin(parameters, ", "));
  }
  if (source.target.empty()) return Invalid("integrating needs a model with ~ or target +=");
  if (data.default_float != DType::kFloat64) return Invalid("integrating needs float64");
  return absl::OkStatus();
}

absl::Status CheckIntegratedSize(int64_t elements) {
  if (elements == 0) return Invalid("the parameters to integrate out have no elements");
  if (elements <= cholesky::kMaxTerms) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("there are ", elements,
                                                   " elements to integrate out, and the limit is ",
                                                   cholesky::kMaxTerms));
}

absl::Status CheckNoneIntegrated(const Query& query, const Integration& integration) {
  for (const Slot& slot : query.slots) {
    if (slot.use == Slot::Use::kSeed || !integration.names.contains(slot.name)) continue;
    return Invalid("`", slot.name, "` is integrated out, so a call cannot give ",
                   slot.use == Slot::Use::kInput ? "it" : "it a tangent");
  }
  for (const std::string& name : query.wrt) {
    if (integration.names.contains(name))
      return Invalid("`", name, "` is integrated out, so it cannot be in wrt");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Slot>> ModeSlots(const FlatGraph& source, const BoundData& data,
                                            const DataFacts& facts) {
  BuildOptions options = OptionsFor(data);
  options.facts = facts;
  options.only_outputs.emplace();
  GP_ASSIGN_OR_RETURN(const BuiltModel built, Build(source, options));
  const std::set<std::string>& names = data.integration.names;
  std::vector<Slot> slots;
  for (const Variable& variable : built.variables) {
    if (variable.role != Role::kParam) continue;
    if (names.contains(variable.name)) {
      slots.push_back({Slot::Use::kInput, variable.name, variable.input.type()});
      continue;
    }
    for (const Value node : TopologicalOrder({variable.natural, variable.unconstrained})) {
      if (node->kind != Kind::kInput || !names.contains(node->as<InputInfo>().name)) continue;
      return Invalid("the bounds of `", variable.name, "` use `", node->as<InputInfo>().name,
                     "`, so that cannot be integrated out");
    }
  }
  return slots;
}

}  // namespace gradport
