#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"
#include "core/inference/mode_history.h"
#include "core/inference/objective.h"

namespace gradport::inference {

// A model's target as a function of its flat vector, with no log Jacobian. It is thread-safe unless
// the model has integrated parameters, whose search starts from the modes at earlier points.
class ModelObjective final : public Objective {
 public:
  // `model` must have parameters and a target. It must outlive this, as must the host arrays that
  // `inputs` views. No kernel is built yet.
  static absl::StatusOr<ModelObjective> Create(Model& model, const NamedArguments& inputs);

  absl::StatusOr<Point> Evaluate(const Vector& x) const final;
  absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const final;
  bool has_exact_hessian() const final { return model_.integrated().empty(); }
  double epsilon() const final;

  // Returns the distribution of the integrated parameters, given the others. The model must have
  // some.
  absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(const Vector& x) const;

 private:
  ModelObjective(Model& model, FlatCall gradient, std::optional<FlatCall> product)
      : model_(model),
        gradient_(std::move(gradient)),
        product_(std::move(product)),
        history_(model.integrated_size()) {}

  RunOptions StartingFrom(Vector& modes) const {
    return {.modes = absl::MakeSpan(modes.data(), modes.size()), .factor = &factor_};
  }

  Model& model_;
  FlatCall gradient_;
  std::optional<FlatCall> product_;
  mutable ModeHistory history_;
  mutable std::shared_ptr<const cholesky::Factor> factor_;
};

}  // namespace gradport::inference
