// A query about a model, written out as one graph: derivatives, checks and batch included.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/language/build.h"
#include "core/model/bound_data.h"
#include "core/model/checks.h"
#include "core/model/query.h"

namespace gradport {

// In a batch, every value here has a leading axis of points, except those of `conditions`.
struct Formulation {
  std::unique_ptr<Graph> graph;
  std::vector<Value> arguments;  // An Input for each slot.
  int64_t points = 1;
  std::vector<std::string> variables;  // The inputs that it differentiates by.

  std::vector<Label> labels;
  std::vector<Value> results;  // One for each label.

  // A point fails when `first_broken` is the position of a condition, or when `target` is NaN.
  // Either may be null. Without `first_broken` there is at most one condition.
  Value first_broken;
  Value target;
  // The possible causes of a failure, and their Findings.
  std::vector<Condition> conditions;
  std::vector<Value> findings;

  std::vector<std::string> warnings;
};

// An integrated parameter is given by name, on its unconstrained scale, and the target includes its
// log Jacobian. It is a variable only if it has a tangent.
// `model` was built with the options that build_options.h gives for `query`.
absl::StatusOr<Formulation> Formulate(BuiltModel model, const Query& query, const BoundData& data);

}  // namespace gradport
