// Recognises a matrix product in a sum of products of views, and says when it needs tiles.
#pragma once

#include <cstdint>
#include <optional>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// The axes of the summed terms, by the part that they play in a[batch, i, k] * b[batch, k, j].
struct LargeProduct {
  Value a, b;
  Axes batch_axes, i_axes, j_axes, k_axes;
  int64_t batch = 1, m = 1, n = 1, k = 1;
};

// Nothing unless `node` is a product that the stages of a row would run badly.
std::optional<LargeProduct> AsLargeProduct(Value node, const DeviceFacts& device);

// Too few tiles to occupy the device share the inner axis, in parts that meet as partial results.
// So do tiles that would take long.
int64_t SplitsOf(const LargeProduct& large, const DeviceFacts& device);

}  // namespace gradport
