// Computes the second derivatives of each row of a term, with respect to its taps (see taps.h).
#pragma once

#include <cstddef>
#include <vector>

#include "core/laplace/taps.h"

namespace gradport::laplace {

struct RowBlock {
  size_t first = 0, second = 0;  // The positions of two taps, with first <= second.
  Value value;                   // [rows..., the first's width, the second's]
};

// Returns a Hessian block for each pair of taps, except those that the graph shows to be zero.
std::vector<RowBlock> RowHessian(const TappedTerm& term);

}  // namespace gradport::laplace
