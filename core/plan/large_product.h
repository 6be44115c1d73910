// Recognises the matrix products that are large enough to need a block kernel. In a graph, a matrix
// product is a sum over a product of views.
#pragma once

#include <cstdint>
#include <optional>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// A product as a[batch, i, k] * b[batch, k, j]. The members `..._axes` say which axes of the summed
// terms play each role, and `batch`, `m`, `n` and `k` are their total lengths.
struct LargeProduct {
  Value a, b;
  Axes batch_axes, i_axes, j_axes, k_axes;
  int64_t batch = 1, m = 1, n = 1, k = 1;
};

// Returns nothing if `node` is not a matrix product, or is small enough for a kernel over rows.
std::optional<LargeProduct> AsLargeProduct(Value node, const DeviceFacts& device);

// Into how many parts the axis k is split, each with its own partial results. It is split when the
// tiles are too few to occupy the device, or when each would run too long.
int64_t SplitsOf(const LargeProduct& large, const DeviceFacts& device);

}  // namespace gradport
