#include "core/inference/fitted_facts.h"

#include "core/inference/expression_texts.h"

namespace gradport::inference {

std::vector<std::string> FactNames(const FlatGraph& source) {
  std::vector<std::string> names = ExpressionTexts(source);
  for (size_t k = 0; k < names.size(); ++k) {
    if (source.nodes[k].op == "param") names[k].insert(0, "param ");
  }
  return names;
}

bool IsPossibleFact(const FlatNode& node, const HostArray& fact) {
  const auto& [dtype, shape] = fact.type;
  if (node.op == "factor") return shape.size() == 1 && !IsComplex(dtype);
  if (dtype != DType::kInt64) return false;
  if (node.op == "interaction") return shape.size() == 2 && shape[1] == 2;
  if (node.op == "index") return shape.size() == 1;
  const Shape sizes(fact.elements<int64_t>().begin(), fact.elements<int64_t>().end());
  return IsValid(sizes) && shape == (node.op == "param" ? Shape{std::ssize(node.args)} : Shape{});
}

}  // namespace gradport::inference
