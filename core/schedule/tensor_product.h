// The products inside a loop over rows that a warp can do on its tensor cores.
//
// In one step, the thread 4g + q of a warp gives a(g, q) and b(q, g) of an 8 x 4 by 4 x 8 product,
// and gets two totals of row g. Loop m is dealt to g and to the warps, and loops n and k to q. So
// X @ B leaves each thread just the values that it needs for the gradient X.T @ W.
#pragma once

#include <cstdint>
#include <optional>

#include "core/schedule/mapping.h"

namespace gradport {

inline constexpr int64_t kTensorQuad = 4, kTensorSide = 8, kTensorTileRows = 16;

// total(m, n) = the sum over k of a(m, k) * b(k, n). Either n or k is the loop over rows.
struct TensorProduct {
  Expr a = nullptr, b = nullptr;
  AxisMapping m, n, k;

  int64_t totals() const { return m.unroll * n.unroll; }
};

// True when a factor uses what the kernel has computed for the row.
bool ReadsRowVariable(Expr factor);

// `place` has kTensorQuad threads along a tile of kTensorTileRows rows.
std::optional<TensorProduct> AsTensorProduct(const Assign& assign, const Place& place);

// Where its totals lie. No threads have to combine theirs.
PricedMapping MappingOf(const TensorProduct& product);

}  // namespace gradport
