// Running sums, for cumsum and for the constraints that order a vector.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace gradport {

// Up to this length, each running total is a sum of its own over the masked elements. That repeats
// work, but fuses with the kernel that computes them, whereas a scan stores its result.
inline constexpr int64_t kLongestMasked = 8;

Value RunningSum(Value x, int axis, int64_t longest_masked = kLongestMasked);

}  // namespace gradport
