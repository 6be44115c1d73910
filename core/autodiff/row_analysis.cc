#include "core/autodiff/row_analysis.h"

#include <vector>

namespace gradport {
namespace {

constexpr int64_t kLongArray = 1024;

bool IsRowLike(Value value, bool from_data) {
  return value.elements() >= (from_data ? 2 : kLongArray);
}

}  // namespace

bool RowAnalysis::HasRows(Value value) { return IsRowLike(value, FactsOf(value).from_data); }

RowAnalysis::Facts RowAnalysis::FactsOf(Value root) {
  std::vector<Value> pending = {root};
  while (!pending.empty()) {
    const Value node = pending.back();
    const size_t depth = pending.size();
    for (const Value operand : node->operands) {
      if (!facts_.contains(operand)) pending.push_back(operand);
    }
    if (pending.size() > depth) continue;
    facts_.try_emplace(node, FromOperands(node));
    pending.pop_back();
  }
  return facts_.at(root);
}

RowAnalysis::Facts RowAnalysis::FromOperands(Value node) {
  if (parameters_.contains(node)) return {};
  Facts facts = {.from_data = node->kind == Kind::kInput && node.elements() > 1};
  for (const Value operand : node->operands) {
    const Facts& known = facts_.at(operand);
    facts.from_data |= known.from_data;
    facts.awaits_reduction |= known.awaits_reduction;
    facts.awaits_reduction |= node->kind == Kind::kReduce && IsRowLike(operand, known.from_data);
  }
  return facts;
}

}  // namespace gradport
