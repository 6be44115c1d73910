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
  // Makes the outputs of `draft` use fresh effects wherever a group's code is out of range, or in
  // every row if `population` is set. The fresh effects become the draft's last parameters. Returns
  // nothing if no row needs them. `draft` must be of `model`, in natural units.
  static absl::StatusOr<std::optional<NewGroups>> Open(Model& model, const NamedArguments& inputs,
                                                       const std::set<std::string>& effects,
                                                       bool population, Draft& draft);

  // Appends the fresh effects to `point`, at the mode of their prior, and adds their variance to
  // `spread`. For the population they get no variance of their own. This object must outlive the
  // spread.
  absl::Status Extend(Vector& point, std::optional<Spread>& spread);

 private:
  NewGroups(DraftCall prior, std::vector<Part> effects, bool population);

  absl::Status FindMode(const Vector& point);
  // Returns the prior's gradient at the mode, and its Hessian times `direction`. Both have only the
  // effects' elements.
  absl::StatusOr<std::pair<Vector, Vector>> Derivatives(const Vector& direction) const;
  // Multiplies a vector over the effects by the prior's covariance.
  absl::StatusOr<Vector> Solve(const Vector& right) const;
  // Spreads a vector over the effects out to their positions in a point.
  Vector Placed(const Vector& of_effects) const;

  DraftCall prior_;
  std::vector<Part> effects_;
  bool population_;
  std::vector<int64_t> positions_;  // Of the effects, in a point without fresh ones.
  Vector mode_;  // A point without fresh effects, whose effects are at their prior's mode.
};

}  // namespace gradport::inference
