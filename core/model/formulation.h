// Writes out a query about a model as one graph, which includes its derivatives, checks and batch.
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
  std::vector<std::string> variables;  // The names of the inputs that are differentiated.

  std::vector<Caption> captions;
  std::vector<Value> results;  // One for each caption.

  // A point fails if `first_broken` is less than the number of conditions, or if `target` is NaN.
  // Either value may be null. If `first_broken` is null, there is at most one condition.
  Value first_broken;
  Value target;
  // The possible causes of a failure, and their Findings.
  std::vector<Condition> conditions;
  std::vector<Value> findings;

  std::vector<std::string> warnings;
};

// `model` must have been built with the options that build_options.h gives for `query`.
//
// If the model has integrated parameters, the query gives them by name on their unconstrained
// scale, and the target includes their log Jacobians. Such a parameter is differentiated only if
// the query gives it a tangent.
absl::StatusOr<Formulation> Formulate(BuiltModel model, const Query& query, const BoundData& data);

}  // namespace gradport
