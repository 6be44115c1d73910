// Converts the start of a fit or a chain between natural units and the flat vector.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"

namespace gradport::inference {

// Returns a model in which each name of `start` is a parameter. That is `model` itself if it
// declares any. For a bare expression, the names become parameters with the shapes of their starts.
absl::StatusOr<std::shared_ptr<Model>> WithParameters(std::shared_ptr<Model> model,
                                                      const NamedArguments& start);

// Says what to do with a start on a bound, which has no finite flat value. An earlier fit may have
// ended there, as with a standard deviation of 0.
enum class OnBound : bool { kRefuse, kLeaveOut };

// `start` may have any of the parameters, in natural units. A scalar on the host starts every
// element of its parameter. The result is NaN where there is no start. Integrated parameters are
// ignored.
absl::StatusOr<Vector> FlatStart(Model& model, const NamedArguments& start,
                                 const NamedArguments& inputs, OnBound on_bound = OnBound::kRefuse);

// Returns each parameter in natural units, or INVALID_ARGUMENT if one is outside its constraint.
absl::StatusOr<std::map<std::string, HostArray>> NaturalStart(Model& model, const HostView& flat,
                                                              const NamedArguments& inputs = {});

}  // namespace gradport::inference
