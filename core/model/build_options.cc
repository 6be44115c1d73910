#include "core/model/build_options.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/graph/error.h"

namespace gradport {
namespace {

using Roles = std::map<std::string, Role>;

template <typename Names>
std::string Listed(const Names& names) {
  return names.empty() ? "none" : absl::StrCat("`", absl::StrJoin(names, "`, `"), "`");
}

void CheckBatch(const Query& query) {
  const Slot* first = nullptr;
  for (const Slot& slot : query.slots) {
    if (!slot.batched) continue;
    const Shape& shape = slot.type.shape;
    if (shape.empty()) {
      Refuse(Describe(slot.use, slot.name), " is a scalar, but a batch needs an axis of points");
    }
    if (first == nullptr) first = &slot;
    if (shape[0] != first->type.shape[0]) {
      Refuse(Describe(slot.use, slot.name), " has ", shape[0], " points, but ",
             Describe(first->use, first->name), " has ", first->type.shape[0]);
    }
  }
}

// The names that a call supplies, as opposed to data.
Roles CallRoles(const FlatGraph& source, const BoundData& data) {
  Roles roles;
  for (const auto& [name, role] : NamesOf(source)) {
    const bool fixed = role == Role::kData || data.arrays.contains(name);
    if (!fixed && !data.integration.names.contains(name)) roles[name] = role;
  }
  return roles;
}

void CheckKnown(const std::string& name, absl::string_view where, const Roles& roles,
                const BoundData& data) {
  if (roles.contains(name)) return;
  if (data.arrays.contains(name)) {
    Refuse("`", name, "` is in ", where, ", but it is data, which is fixed when compiling");
  }
  std::vector<absl::string_view> known;
  for (const auto& entry : roles) known.emplace_back(entry.first);
  Refuse("`", name, "` is in ", where, ", but the model has no such name; it takes ",
         Listed(known));
}

void CheckInputs(const Query& query, const Roles& roles, const BoundData& data) {
  const bool flat = query.flat();
  std::set<std::string> given;
  for (const Slot& slot : query.slots) {
    if (slot.use != Slot::Use::kInput || slot.name.empty()) continue;
    if (data.integration.names.contains(slot.name)) continue;
    CheckKnown(slot.name, "the inputs", roles, data);
    if (flat && roles.at(slot.name) == Role::kParam) {
      Refuse("parameter `", slot.name, "` is given both by name and in the flat vector");
    }
    given.insert(slot.name);
  }
  for (const auto& [name, role] : roles) {
    if (role == Role::kParam && !flat && !given.contains(name)) {
      Refuse("no value was given for parameter `", name, "`");
    }
  }
  for (const std::string& name : query.wrt) CheckKnown(name, "wrt", roles, data);
  if (flat && !query.wrt.empty()) Refuse("wrt cannot be used with a flat vector");
  if (!flat && query.log_jacobian) Refuse("log_jacobian needs a flat vector");
}

// Those to compute, and those with seeds.
std::vector<std::string> OutputsUsed(const Query& query, const FlatGraph& source) {
  std::set<std::string> used(query.outputs.begin(), query.outputs.end());
  for (const Slot& slot : query.slots) {
    if (slot.use == Slot::Use::kSeed && !slot.name.empty()) used.insert(slot.name);
  }
  std::set<std::string> known;
  for (const FlatOutput& output : source.outputs) known.insert(output.name);
  for (const std::string& name : used) {
    if (!known.contains(name)) {
      Refuse("the model has no output `", name, "`; it has ", Listed(known));
    }
  }
  return {used.begin(), used.end()};
}

bool NeedsResult(const Query& query) {
  if (query.value || query.Find(Slot::Use::kSeed, "") != nullptr) return true;
  return (query.gradient || query.hvp || query.hessian) && !query.Has(Slot::Use::kSeed);
}

}  // namespace

BuildOptions OptionsFor(const BoundData& data) {
  const auto evaluate = [&data](Value value) -> absl::StatusOr<HostArray> {
    GP_ASSIGN_OR_RETURN(std::vector<HostArray> arrays, data.Evaluate({value}));
    return std::move(arrays[0]);
  };
  return {.data = data.SeenTypes(),
          .sparse = data.sparse,
          .legends = &data.legends,
          .default_float = data.default_float,
          .integrated = data.integration.names,
          .evaluate = evaluate,
          .max_nodes = data.limits.nodes};
}

absl::StatusOr<BuildOptions> OptionsFor(const BoundData& data, const FlatGraph& source,
                                        const Query& query) {
  return Catching([&] {
    CheckBatch(query);
    CheckInputs(query, CallRoles(source, data), data);
    std::vector<std::string> outputs = OutputsUsed(query, source);

    BuildOptions options = OptionsFor(data);
    options.flat = query.flat();
    if (!query.wrt.empty()) options.wrt = query.wrt;
    if (!NeedsResult(query)) options.only_outputs = std::move(outputs);
    for (const Slot& slot : query.slots) {
      if (slot.use != Slot::Use::kInput || slot.name.empty()) continue;
      options.arguments[slot.name] = data.SeenAs(slot.PointType());
    }
    return options;
  });
}

}  // namespace gradport
