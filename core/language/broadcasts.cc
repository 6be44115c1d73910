#include "core/language/broadcasts.h"

#include <algorithm>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "core/language/messages.h"

namespace gradport {
namespace {

bool HasUnitAxis(const Shape& shape) {
  return shape.size() >= 2 && std::ranges::count(shape, 1) > 0;
}

bool ChoosesItsAxes(const FlatGraph& source, const FlatNode& node) {
  const auto is_none = [&](int k) { return source.nodes[k].op == "none"; };
  return node.op == "reshape" || node.op == "broadcast_to" || node.keywords.contains("keepdims") ||
         (node.op == "index" && std::ranges::any_of(node.args, is_none));
}

// These give a result for every pair, whatever the shapes.
bool IsPairwise(const FlatNode& node) { return node.op == "outer" || node.op.ends_with("_cov"); }

// The n of [..., n, 1].
std::optional<int64_t> ColumnLength(const Shape& shape) {
  const auto last = std::find_if(shape.rbegin(), shape.rend(), [](int64_t n) { return n > 1; });
  if (last == shape.rend() || shape.back() != 1) return std::nullopt;
  return *last;
}

// The operand that runs along the last axis of `result`, where a column of n runs along another.
std::optional<int> Partner(const FlatNode& node, int64_t n, const Shape& result,
                           absl::Span<const Shape> shapes) {
  if (std::ranges::count(result, n) < 2 || IsPairwise(node)) return std::nullopt;
  std::optional<int> partner;
  for (const int operand : OperandsOf(node)) {
    const Shape& shape = shapes[operand];
    if (std::ranges::count(shape, n) >= 2) return std::nullopt;  // The pairs were there before.
    // Its further axes, if it has any, belong to one observation of a density.
    if (!shape.empty() && shape[0] == n && shape.back() != 1) partner = operand;
  }
  return partner;
}

}  // namespace

std::vector<std::string> UnmeantBroadcasts(const FlatGraph& source,
                                           absl::Span<const Shape> shapes) {
  // For each node with an axis of size 1 that was supplied: the node of the array that had it.
  std::vector<std::optional<int>> origins(source.nodes.size());
  std::set<std::string> reported;
  std::vector<std::string> warnings;
  for (int k = 0; k < std::ssize(source.nodes); ++k) {
    const FlatNode& node = source.nodes[k];
    if (RoleOf(node)) {
      if (HasUnitAxis(shapes[k])) origins[k] = k;
      continue;
    }
    const bool inherits =
        (node.op == "list" || HasUnitAxis(shapes[k])) && !ChoosesItsAxes(source, node);
    for (const int operand : OperandsOf(node)) {
      const std::optional<int> origin = origins[operand];
      if (!origin) continue;
      if (inherits && !origins[k]) origins[k] = origin;
      const std::optional<int64_t> n = ColumnLength(shapes[operand]);
      const std::optional<int> partner = n ? Partner(node, *n, shapes[k], shapes) : std::nullopt;
      const std::string& name = source.nodes[*origin].name;
      if (!partner || !reported.insert(name).second) continue;
      warnings.push_back(absl::StrCat(
          PlaceOf(source, k), ": shapes ", ToString(shapes[operand]), " and ",
          ToString(shapes[*partner]), " broadcast to ", ToString(shapes[k]),
          ", so every pair of rows counts. The axis of size 1 comes from ", name, ", which is ",
          ToString(shapes[*origin]), ". Drop it, as [:, 0] does; or if every pair is meant, write ",
          "[:, 0, None]"));
    }
  }
  return warnings;
}

}  // namespace gradport
