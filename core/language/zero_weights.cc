#include "core/language/zero_weights.h"

#include <algorithm>

#include "core/language/loop_scopes.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

bool Calls(const FlatNode& node, std::initializer_list<absl::string_view> names) {
  const Function* function = FindFunction(node.op);
  return std::ranges::any_of(names, [&](auto name) { return FindFunction(name) == function; });
}

bool IsLinear(const FlatNode& node) {
  return node.op == "index" || node.op == "each_row" ||
         Calls(node, {"add", "subtract", "negative", "multiply", "divide", "dot", "matmul", "where",
                      "sum", "mean", "segment_sum", "reshape", "ravel", "transpose"});
}

}  // namespace

ZeroWeights::ZeroWeights(const FlatGraph& source) : source_(source), summed_(source.nodes.size()) {
  for (const int term : source.target) summed_[term] = true;
  for (int k = std::ssize(source.nodes) - 1; k >= 0; --k) {
    if (!summed_[k] || !IsLinear(source.nodes[k])) continue;
    for (const int argument : source.nodes[k].args) summed_[argument] = true;
  }
  for (const FlatNode& node : source.nodes) {
    const std::optional<Role> role = RoleOf(node);
    const std::vector<int> operands = OperandsOf(node);
    is_known_.push_back(role ? role == Role::kData || role == Role::kInput
                             : !IsState(node) && std::ranges::all_of(operands, [&](int k) {
                                 return is_known_[k];
                               }));
    uses_names_.push_back(role ||
                          std::ranges::any_of(operands, [&](int k) { return uses_names_[k]; }));
  }
}

std::optional<Value> ZeroWeights::Weighted(int node, absl::Span<const Meaning> meanings) const {
  const std::vector<int>& args = source_.nodes[node].args;
  if (!summed_[node] || args.size() != 2) return std::nullopt;
  for (const int argument : args) {
    if (!meanings[argument].array || meanings[argument].complex) return std::nullopt;
  }
  const Value factors[] = {meanings[args[0]].array, meanings[args[1]].array};
  const bool is_dot = Calls(source_.nodes[node], {"dot", "matmul"}) && factors[0].rank() == 1 &&
                      factors[0].shape() == factors[1].shape();
  if (!is_dot && !Calls(source_.nodes[node], {"multiply"})) return std::nullopt;

  const auto guarded = [&](int k) {
    const Value factor = factors[k], weight = factors[1 - k];
    const bool weighs = uses_names_[args[1 - k]] && (is_known_[args[1 - k]] || weight->fixed);
    // A factor that repeats along the rows, or is plain data, is a coefficient or a covariate.
    const bool is_term = IsFloat(factor.dtype()) && !(factor->fixed && IsStored(factor)) &&
                         BroadcastShapes(factor.shape(), weight.shape()) == factor.shape();
    return weighs && is_term ? Apply("unless_dropped", factor, weight) : factor;
  };
  const Value first = guarded(0), second = guarded(1);
  if (first == factors[0] && second == factors[1]) return std::nullopt;
  return is_dot ? SumAll(first * second) : first * second;
}

}  // namespace gradport
