#include "core/inference/bounded_variables.h"

#include <utility>
#include <vector>

#include "core/inference/source_nodes.h"

namespace gradport::inference {
namespace {

// Row i of a correlation matrix's Cholesky factor has i free numbers, which lie end to end from
// `offset` on. Returns where they end.
int64_t AddCorrelations(int64_t offset, int64_t effects, Bounds& bounds) {
  const auto start_of = [&](int64_t row) { return offset + row * (row - 1) / 2; };
  for (int64_t effect = 0; effect < effects; ++effect) {
    if (effect > 0) bounds.runs.push_back({start_of(effect), effect, /*radial=*/true});
    // An effect with no variance can have all its correlations reversed. That negates its own row,
    // and its place in each later row.
    std::vector<int64_t> reflection;
    reflection.reserve(effects - 1);
    for (int64_t k = 0; k < effect; ++k) reflection.push_back(start_of(effect) + k);
    for (int64_t row = effect + 1; row < effects; ++row)
      reflection.push_back(start_of(row) + effect);
    bounds.reflections.push_back(std::move(reflection));
  }
  return start_of(effects);
}

}  // namespace

Bounds BoundsOf(const Model& model) {
  Bounds bounds;
  for (const ParameterLayout& parameter : model.parameters()) {
    const FlatNode& node = model.Declaration(parameter);
    const int64_t end = parameter.flat_offset + parameter.flat_size;
    if (node.constraint == "cholesky_corr") {
      for (int64_t offset = parameter.flat_offset; offset < end;)
        offset = AddCorrelations(offset, parameter.type.shape.back(), bounds);
    } else if (HasBounds(node)) {
      for (int64_t offset = parameter.flat_offset; offset < end; ++offset)
        bounds.runs.push_back({offset});
    }
  }
  return bounds;
}

}  // namespace gradport::inference
