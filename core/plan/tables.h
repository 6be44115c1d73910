// Turns costly functions of a column of few whole numbers, such as lgamma(y + phi), into tables.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/base/layout.h"
#include "core/graph/graph.h"

namespace gradport {

// `ranges` has the range of each data vector whose elements are whole numbers. Call this after
// differentiation, because a table may hold NaN for a number that no row has. Adds each choice to
// `notes`.
std::vector<Value> LookUpInTables(absl::Span<const Value> roots,
                                  const absl::flat_hash_map<Value, WholeRange>& ranges,
                                  std::vector<std::string>& notes);

}  // namespace gradport
