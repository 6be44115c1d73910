// Rewrites the uses of a matrix that is stored as several blocks of columns, to read those blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// Some positions along an axis, and the array that has the elements there.
struct BlockNode {
  std::vector<int64_t> positions;  // Ascending.
  Value array;
};

// A reduction of the rows or the columns is done for each block. Other uses, large products among
// them, still read the whole matrix.
std::vector<Value> ReadColumnBlocks(
    absl::Span<const Value> roots, const absl::flat_hash_map<Value, std::vector<BlockNode>>& blocks,
    const DeviceFacts& device);

}  // namespace gradport
