// Recognises the products inside a loop over rows that a warp can do on its tensor cores.
//
// One tensor step multiplies an 8 x 4 matrix `a` by a 4 x 8 matrix `b`. Thread 4g + q of the warp
// supplies a(g, q) and b(q, g), and receives two totals of row g. Loop m is divided over g and over
// the warps, and loops n and k over q. So the product X @ B leaves each thread exactly the values
// that it needs for the gradient X.T @ W.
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

// True when a multiplicand reads a variable that the kernel has computed for the row.
bool ReadsRowVariable(Expr factor);

// Returns nothing if the assignment is not such a product. `place` must have kTensorQuad threads
// along a tile of kTensorTileRows rows.
std::optional<TensorProduct> AsTensorProduct(const Assign& assign, const Place& place);

// Which threads have which of the product's totals, and its cost. No total is split among threads.
PricedMapping MappingOf(const TensorProduct& product);

}  // namespace gradport
