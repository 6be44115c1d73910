// Reads the rows in the order of their factors, from private copies of the data.
//
// A copy has its rows in pieces, as [pieces, steps, ...], and all rows of a piece have the same
// codes. So a gather is done once for a piece, and a scatter is a sum along the piece, followed by
// a much shorter scatter. Only what is combined across rows is computed in that order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// What ordering needs of the arrays behind a graph's stored nodes.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // `value` depends on data alone.
  virtual HostArray Evaluate(Value value) = 0;
  virtual int64_t BytesOf(Value stored) const = 0;
  // New data with those rows of each array. Nothing if there is no room. For `in_steps`, see
  // Storage.
  virtual std::optional<std::vector<Value>> Copy(absl::Span<const Value> stored,
                                                 const HostArray& rows, bool in_steps) = 0;
};

// Adds each choice to `notes`.
std::vector<Value> OrderRows(absl::Span<const Value> roots, const DeviceFacts& device,
                             RowSource& source, std::vector<std::string>& notes);

}  // namespace gradport
