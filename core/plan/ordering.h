// Rewrites sums across rows to read private copies of the data that are sorted by their factors.
//
// A copy has the shape [pieces, steps, ...]. A *piece* is a run of rows that all have the same
// codes. So a gather is done once for each piece, and a scatter becomes a sum along each piece
// followed by a much shorter scatter. Results that have an entry for each row are still computed in
// the original order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// Gives OrderRows access to the data behind a graph.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // Computes `value`, which depends on data alone.
  virtual HostArray Evaluate(Value value) = 0;
  virtual int64_t BytesOf(Value stored) const = 0;
  // Makes new data arrays from the listed rows of each array in `stored`. Returns nothing if the
  // device has no room. `in_steps` is for Storage::in_steps, in planner.h.
  virtual std::optional<std::vector<Value>> Copy(absl::Span<const Value> stored,
                                                 const HostArray& rows, bool in_steps) = 0;
};

// Adds each choice to `notes`.
std::vector<Value> OrderRows(absl::Span<const Value> roots, const DeviceFacts& device,
                             RowSource& source, std::vector<std::string>& notes);

}  // namespace gradport
