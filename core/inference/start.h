// Starts, between natural units and the flat vector.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"

namespace gradport::inference {

// A model in which each name of `start` is a parameter. That is `model` itself if it declares any.
// For a bare expression, the names become parameters of their starts' shapes.
absl::StatusOr<std::shared_ptr<Model>> WithParameters(std::shared_ptr<Model> model,
                                                      const NamedArguments& start);

// A start on a bound has no finite flat value. A fit may give one, such as a deviation of 0.
enum class OnBound : bool { kRefuse, kLeaveOut };

// `start` has any of the parameters, in natural units, and a scalar on the host starts every
// element of one. The flat vector is NaN for the others. Integrated parameters are ignored.
absl::StatusOr<Vector> FlatStart(Model& model, const NamedArguments& start,
                                 const NamedArguments& inputs, OnBound on_bound = OnBound::kRefuse);

// Each parameter in natural units. INVALID_ARGUMENT if one is outside its constraint.
absl::StatusOr<std::map<std::string, HostArray>> NaturalStart(Model& model, const HostView& flat,
                                                              const NamedArguments& inputs = {});

}  // namespace gradport::inference
