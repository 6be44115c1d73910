#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/inference/flat_call.h"
#include "core/inference/sampling/target.h"

namespace gradport::sampling {

// A model's target with its log Jacobian, for batches of one size. Not thread-safe.
class ModelTarget final : public Target {
 public:
  // `model` must outlive this, as must the host arrays that `inputs` views. No kernel is built yet.
  static absl::StatusOr<ModelTarget> Create(Model& model, const inference::NamedArguments& inputs,
                                            int points);

  int64_t size() const final { return model_.flat_size(); }
  int64_t modes_size() const final { return model_.integrated_size(); }
  absl::Status Evaluate(Batch& batch) const final;
  absl::StatusOr<std::string> WhyFirstPointFails(const Batch& batch) const final;
  std::string NameOf(int64_t element) const final;

  // Whether the same seed gives the same bits. It is false once an evaluation has used atomic
  // additions.
  bool repeatable() const { return repeatable_; }

 private:
  ModelTarget(Model& model, std::shared_ptr<const Evaluator> evaluator,
              std::vector<Argument> arguments)
      : model_(model), evaluator_(std::move(evaluator)), arguments_(std::move(arguments)) {}

  absl::Span<const Argument> ArgumentsAt(const Matrix& points) const;

  Model& model_;
  std::shared_ptr<const Evaluator> evaluator_;
  mutable std::vector<Argument> arguments_;  // The last is the points.
  mutable bool repeatable_ = true;
};

}  // namespace gradport::sampling
