#include "core/plan/product_form.h"

#include <algorithm>
#include <array>

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/traits.h"

namespace gradport {

std::optional<ProductForm> AsLargeProduct(Value node, const Target& target) {
  if (node->kind != Kind::kReduce || node->as<Reduction>().op != ReduceOp::kSum ||
      !IsFloat(node.dtype()))
    return {};
  const Value terms = node->operands[0];
  if (!IsMap(terms, "multiply") && !IsMap(terms, "chain")) return {};

  ProductForm form{terms->operands[0], terms->operands[1]};
  for (int axis = 0; axis < terms.rank(); ++axis) {
    const bool in_a = VariesAlong(form.a, axis), in_b = VariesAlong(form.b, axis);
    const bool summed = absl::c_linear_search(node->as<Reduction>().axes, axis);
    (summed         ? form.k_axes
     : in_a && in_b ? form.batch_axes
     : in_a         ? form.i_axes
                    : form.j_axes)
        .push_back(axis);
    (summed ? form.k : in_a && in_b ? form.batch : in_a ? form.m : form.n) *= terms.shape()[axis];
  }
  std::array sides{form.m, form.n, form.k};
  std::ranges::sort(sides);
  const bool on_tensor_cores = target.tensor_cores && target.gpu_schedule && terms.rank() == 3 &&
                               node.dtype() == DType::kFloat64 && sides[2] >= kLeastTensorRows;
  const int64_t most_weights = on_tensor_cores ? kMostTensorWeights : kMostFusedWeights;
  const bool fusable = sides[0] * sides[1] <= most_weights && sides[1] <= kMaxRowArray;
  if (sides[0] < kShortestTileSide || fusable) return {};
  return form;
}

int64_t SplitsOf(const ProductForm& form, const Target& target) {
  const ProductTile& tile = target.gpu_schedule ? kMediumTile : kCpuTile;
  const int64_t tiles = form.batch * tile.CountIn(form.m, form.n);
  const int64_t to_occupy =
      std::min(target.compute_units * kProductGroupsPerUnit / tiles, form.k / kShortestSplit);
  const int64_t to_shorten =
      std::min(CeilDiv(form.k, kLongestSplit), kMaxPartials / (form.batch * form.m * form.n));
  return std::max<int64_t>({1, to_occupy, to_shorten});
}

}  // namespace gradport
