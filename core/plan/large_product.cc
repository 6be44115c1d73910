#include "core/plan/large_product.h"

#include <algorithm>
#include <array>

#include "absl/algorithm/container.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/traits.h"

namespace gradport {

std::optional<LargeProduct> AsLargeProduct(Value node, const DeviceFacts& device) {
  if (!IsSum(node) || !IsFloat(node.dtype())) return {};
  const Value terms = node->operands[0];
  if (!IsMap(terms, "multiply") && !IsMap(terms, "chain")) return {};

  LargeProduct large{terms->operands[0], terms->operands[1]};
  for (int axis = 0; axis < terms.rank(); ++axis) {
    const bool in_a = VariesAlong(large.a, axis), in_b = VariesAlong(large.b, axis);
    const bool summed = absl::c_linear_search(node->as<Reduction>().axes, axis);
    (summed         ? large.k_axes
     : in_a && in_b ? large.batch_axes
     : in_a         ? large.i_axes
                    : large.j_axes)
        .push_back(axis);
    (summed         ? large.k
     : in_a && in_b ? large.batch
     : in_a         ? large.m
                    : large.n) *= terms.shape()[axis];
  }
  std::array sides{large.m, large.n, large.k};
  std::ranges::sort(sides);
  const bool on_tensor_cores = device.tensor_cores && device.gpu_schedule && terms.rank() == 3 &&
                               node.dtype() == DType::kFloat64 && sides[2] >= kLeastTensorRows;
  const int64_t most_weights = on_tensor_cores ? kMostTensorWeights : kMostFusedWeights;
  const bool fusable = sides[0] * sides[1] <= most_weights && sides[1] <= kMaxRowArray;
  if (sides[0] < kShortestTileSide || fusable) return {};
  return large;
}

int64_t SplitsOf(const LargeProduct& large, const DeviceFacts& device) {
  const ProductTile& tile = device.gpu_schedule ? kMediumTile : kCpuTile;
  const int64_t tiles = large.batch * tile.CountIn(large.m, large.n);
  const int64_t to_occupy =
      std::min(device.compute_units * kProductGroupsPerUnit / tiles, large.k / kShortestSplit);
  const int64_t to_shorten =
      std::min(CeilDiv(large.k, kLongestSplit), kMaxPartials / (large.batch * large.m * large.n));
  return std::max<int64_t>({1, to_occupy, to_shorten});
}

}  // namespace gradport
