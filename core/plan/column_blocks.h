// Rewrites the uses of a matrix that is stored as several blocks of columns, to read those blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// The node for one column block of a matrix, with the positions of its columns in that matrix.
struct BlockNode {
  std::vector<int64_t> positions;  // Ascending.
  Value array;
};

// `blocks` has the column blocks of each such matrix. A reduction along its rows or columns is done
// for each block, and the results are combined. Other uses, such as large products, still read the
// whole matrix.
std::vector<Value> ReadColumnBlocks(
    absl::Span<const Value> roots, const absl::flat_hash_map<Value, std::vector<BlockNode>>& blocks,
    const DeviceFacts& device);

}  // namespace gradport
