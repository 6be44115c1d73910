// Calls a model with its parameters as one flat vector.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/objective.h"
#include "core/model/model.h"

namespace gradport::inference {

using NamedArguments = std::map<std::string, Argument>;

// Adds an argument slot for each of `inputs` to the end of `query`, and returns their arguments.
std::vector<Argument> AddInputs(const NamedArguments& inputs, Query& query);

// One prepared query, with the model's inputs held fixed. It does not copy the inputs' host arrays,
// so they must outlive it. It is thread-safe.
class FlatCall {
 public:
  enum class Tangent : bool { kNone, kFlat };

  // `query` must have no argument slots yet. A `flat` with two axes is a batch, with a point in
  // each row.
  static absl::StatusOr<FlatCall> Prepare(Model& model, Query query, const ArrayType& flat,
                                          const NamedArguments& inputs,
                                          Tangent tangent = Tangent::kNone);

  const Evaluator& evaluator() const { return *evaluator_; }
  const std::vector<Caption>& captions() const { return evaluator_->captions(); }

  // The arrays must have the type that was given to Prepare.
  absl::StatusOr<Evaluation> Run(const HostView& flat, const RunOptions& options = {}) const;
  absl::StatusOr<Evaluation> Run(const HostView& flat, const HostView& tangent) const;
  absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(
      const HostView& flat, const RunOptions& options = {}) const;

 private:
  std::vector<Argument> ArgumentsAt(const HostView& flat) const;

  FlatCall(std::shared_ptr<const Evaluator> evaluator, std::vector<Argument> inputs)
      : evaluator_(std::move(evaluator)), inputs_(std::move(inputs)) {}

  std::shared_ptr<const Evaluator> evaluator_;
  std::vector<Argument> inputs_;
};

// Prepares a FlatCall, and runs it once.
absl::StatusOr<Evaluation> RunFlat(Model& model, Query query, const HostView& flat,
                                   const NamedArguments& inputs);

// The type of one flat vector of doubles.
inline ArrayType FlatType(const Model& model) { return {DType::kFloat64, {model.flat_size()}}; }

// Views the numbers as a float64 vector, without copying them.
HostView ViewOf(absl::Span<const double> numbers);
// Copies all the elements of a real result that is on the host.
Vector ToVector(const Result& result);

}  // namespace gradport::inference
