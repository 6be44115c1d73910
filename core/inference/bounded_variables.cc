#include "core/inference/bounded_variables.h"

namespace gradport::inference {

std::vector<Bounded> BoundedVariables(const Model& model) {
  std::vector<Bounded> runs;
  for (const ParameterLayout& parameter : model.parameters()) {
    const FlatNode& node = model.Declaration(parameter);
    const bool radial = node.constraint == "cholesky_corr";
    if (!radial && !node.keywords.contains("lower") && !node.keywords.contains("upper")) continue;
    // Row i of a correlation factor has i free numbers.
    const int64_t longest = radial ? parameter.type.shape.back() - 1 : 1;
    for (int64_t k = 0, size = 1; k < parameter.flat_size; k += size, size = size % longest + 1) {
      runs.push_back({parameter.flat_offset + k, size, radial});
    }
  }
  return runs;
}

}  // namespace gradport::inference
