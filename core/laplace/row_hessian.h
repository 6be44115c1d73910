// The second derivatives of each row of a term, by its taps.
#pragma once

#include <cstddef>
#include <vector>

#include "core/laplace/taps.h"

namespace gradport::laplace {

struct RowBlock {
  size_t first = 0, second = 0;  // Taps, the first no later than the second.
  Value value;                   // [rows..., the first's width, the second's]
};

// Leaves out the blocks whose form shows them to be zero.
std::vector<RowBlock> RowHessian(const TappedTerm& term);

}  // namespace gradport::laplace
