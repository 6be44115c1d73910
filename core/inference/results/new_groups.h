// Predictions for groups that a fit has not seen. Their effects are *fresh*: a second copy of the
// group effects, of which nothing is known but their prior.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/draft.h"
#include "core/inference/results/estimates.h"

namespace gradport::inference {

class NewGroups {
 public:
  // Makes the outputs of `draft` take fresh effects wherever a code is out of range, or everywhere
  // for the `population`. They become its last parameters. Nothing if no row needs them.
  // `draft` is of `model`, in natural units.
  static absl::StatusOr<std::optional<NewGroups>> Open(Model& model, const NamedArguments& inputs,
                                                       const std::set<std::string>& effects,
                                                       bool population, Draft& draft);

  // Adds the fresh effects to a point, at their prior's mode, and to its spread. Those of the
  // population do not vary about that mode. This must outlive the spread.
  absl::Status Extend(Vector& point, std::optional<Spread>& spread);

 private:
  NewGroups(DraftCall prior, std::vector<Part> effects, bool population);

  absl::Status FindMode(const Vector& point);
  // The prior's gradient at the mode and its Hessian times `direction`, in the effects alone.
  absl::StatusOr<std::pair<Vector, Vector>> Derivatives(const Vector& direction) const;
  // The prior's covariance, times a vector over the effects.
  absl::StatusOr<Vector> Solve(const Vector& right) const;
  // A vector over the effects, in the positions of a point.
  Vector Placed(const Vector& of_effects) const;

  DraftCall prior_;
  std::vector<Part> effects_;
  bool population_;
  std::vector<int64_t> positions_;  // Of the effects, in a point without fresh ones.
  Vector mode_;                     // Such a point.
};

}  // namespace gradport::inference
