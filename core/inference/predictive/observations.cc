#include "core/inference/predictive/observations.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/language/loop_scopes.h"
#include "core/library/function.h"

namespace gradport::inference {
namespace {

// What a node is computed from.
struct Origin {
  std::string data;      // The first that it uses.
  std::string function;  // The last that was applied to that data. Indexing does not count.
  bool varies = false;   // With parameters or inputs.
  bool lacks_data = false;
};

std::vector<Origin> OriginsOf(const FlatGraph& source, const BoundData& data) {
  std::vector<Origin> origins;
  for (const FlatNode& node : source.nodes) {
    Origin origin = {.varies = IsState(node)};
    if (const std::optional<Role> role = RoleOf(node)) {
      const bool given = data.arrays.contains(node.name);
      const bool is_data = given || role == Role::kData;
      origin = {is_data ? node.name : "", "", !is_data, !given};
    }
    for (const int operand : RoleOf(node) ? std::vector<int>() : OperandsOf(node)) {
      const Origin& part = origins[operand];
      origin.varies |= part.varies;
      origin.lacks_data |= part.lacks_data;
      if (!origin.data.empty()) continue;
      origin.data = part.data;
      origin.function = node.op == "index" || IsLoopOp(node.op) ? part.function : node.op;
    }
    origins.push_back(std::move(origin));
  }
  return origins;
}

Observation ReadStatement(const FlatGraph& source, int statement) {
  const FlatNode& node = source.nodes[statement];
  const Function& density = *FindDensity(node.name);
  absl::string_view distribution = node.name;
  const bool truncated = absl::ConsumePrefix(&distribution, "truncated_");
  Observation observation = {.statement = statement,
                             .distribution = std::string(distribution),
                             .event_ranks = density.event_ranks};

  const std::vector<std::string> names =
      MatchParameters(density, node.args.size(), KeywordsOf(node));
  for (size_t k = 0; k < names.size(); ++k) {
    if (k >= node.args.size() && !node.keywords.contains(names[k])) continue;
    const int argument = k < node.args.size() ? node.args[k] : node.keywords.at(names[k]);
    if (k == 0) {
      observation.left = argument;
    } else if (!truncated || k + 2 < names.size()) {
      observation.settings.push_back(argument);
    } else if (source.nodes[argument].op != "none") {
      (names[k] == "lower" ? observation.lower : observation.upper) = argument;
    }
  }
  return observation;
}

}  // namespace

std::vector<Observation> FindObservations(FlatGraph& source, const BoundData& data) {
  const std::vector<Origin> origins = OriginsOf(source, data);
  std::vector<Observation> observations;
  std::set<std::string> taken;
  for (const int term : source.target) {
    int statement = term;
    std::vector<int> ends;  // Of the loops around it, from the inside out.
    for (; source.nodes[statement].op == "each_row"; statement = source.nodes[statement].args[1])
      ends.insert(ends.begin(), source.nodes[statement].args[0]);
    if (source.nodes[statement].op != "sample") continue;
    Observation observation = ReadStatement(source, statement);
    const Origin& left = origins[observation.left];
    if (left.varies || left.data.empty()) continue;
    observation.has_left = !left.lacks_data;
    observation.statement = term;
    observation.in_loop = !ends.empty();
    for (const int end : ends) {
      source.nodes.push_back({.op = "each_row", .args = {end, observation.left}});
      observation.left = static_cast<int>(source.nodes.size()) - 1;
    }

    const std::string stem = left.function.empty() ? left.data : left.function + "_" + left.data;
    observation.name = stem;
    for (int copy = 2; !taken.insert(observation.name).second; ++copy)
      observation.name = absl::StrCat(stem, "_", copy);
    observations.push_back(std::move(observation));
  }
  return observations;
}

}  // namespace gradport::inference
