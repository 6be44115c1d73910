// One pass of a cut graph: a program on every rank, and the joining of their results.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/shards/cut.h"
#include "server/ranks/dealt_array.h"

namespace gradport::ranks {

// What the passes of one call know so far, by the name of the Input that stands for each thing.
struct Known {
  absl::string_view BytesOf(const std::string& name) const {
    const auto total = joined.find(name);
    return total != joined.end() ? total->second.bytes : arguments.at(name);
  }

  absl::flat_hash_map<std::string, absl::string_view> arguments;
  absl::flat_hash_map<std::string, HostArray> joined;
  absl::flat_hash_map<std::string, std::unique_ptr<const Team::Object>> kept;
};

class Pass {
 public:
  // Gives the ranks an array of data, a literal or an iota. Throws GraphError.
  using Deal = absl::FunctionRef<DealtArray::Ptr(Value source, const DealtArray::Split&)>;

  // `cuts` are those of one pass of `graph`, to which it keeps no reference. Throws GraphError.
  Pass(const Team& team, const shards::CutGraph& graph, absl::Span<const shards::Cut> cuts,
       Deal deal, const PlanOptions& options);

  // Thread-safe. It adds its cuts to `known`. The kernels' time is that of the slowest rank, and
  // each kernel's that of the first. Both are added to `times`, which may be null.
  absl::Status Run(Known& known, Guard guard, RunTimes* times) const;

  bool has_plain_form() const { return has_plain_form_; }
  // The first rank's.
  const Explanation& explanation() const { return explanation_; }

 private:
  // What every rank is asked, but for its graph and data.
  wire::Request Outline(const shards::CutGraph& graph, absl::Span<const shards::Cut> cuts,
                        const PlanOptions& options);

  const Team& team_;
  std::vector<DealtArray::Ptr> data_;
  const Team::Object program_;
  // These name the Inputs that it reads, and those that stand for its results.
  std::vector<std::string> arguments_, kept_arguments_, kept_results_;
  std::vector<std::pair<std::string, shards::Joining>> joined_;
  bool has_plain_form_ = false;
  Explanation explanation_;
};

}  // namespace gradport::ranks
