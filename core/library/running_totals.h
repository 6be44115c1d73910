#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace gradport {

// Up to this length a running total is a masked reduction. It repeats work, but fuses with what
// makes the row, where a scan needs every row stored.
inline constexpr int64_t kLongestMasked = 8;

Value RunningSum(Value x, int axis, int64_t longest_masked = kLongestMasked);

}  // namespace gradport
