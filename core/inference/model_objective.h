#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"
#include "core/inference/mode_history.h"
#include "core/inference/objective.h"

namespace gradport::inference {

// A model's target as a function of its flat vector, with no log Jacobian. The points of one call
// share each read of the data. Each number of points has its own program, which adds in its own
// order, so the last bits depend on that number. Thread-safe, unless the model has integrated
// parameters: the search for their modes then starts from those found before.
class ModelObjective final : public Objective {
 public:
  // `model` has parameters and a result. It must outlive this, as must the host arrays that
  // `inputs` views. No kernel is built yet.
  static absl::StatusOr<ModelObjective> Create(Model& model, const NamedArguments& inputs);

  absl::StatusOr<std::vector<Point>> Evaluate(absl::Span<const Vector> xs) const final;
  absl::StatusOr<Vector> HessianTimes(const Vector& x, const Vector& direction) const final;
  bool has_exact_hessian() const final { return model_.integrated().empty(); }
  double epsilon() const final;

  // For a model with integrated parameters.
  absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(const Vector& x) const;

 private:
  ModelObjective(Model& model, NamedArguments inputs, FlatCall gradient,
                 std::optional<FlatCall> product)
      : model_(model),
        inputs_(std::move(inputs)),
        gradient_(std::move(gradient)),
        product_(std::move(product)),
        history_(model.integrated_size()) {}

  RunOptions StartingFrom(Vector& modes) const {
    return {.modes = absl::MakeSpan(modes.data(), modes.size()), .factor = &factor_};
  }
  absl::StatusOr<Evaluation> RunBatch(absl::Span<const Vector> xs, const RunOptions& options) const;

  Model& model_;
  NamedArguments inputs_;
  FlatCall gradient_;  // At one point.
  std::optional<FlatCall> product_;
  mutable ModeHistory history_;
  mutable std::shared_ptr<const cholesky::Factor> factor_;
};

}  // namespace gradport::inference
