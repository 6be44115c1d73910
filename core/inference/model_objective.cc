#include "core/inference/model_objective.h"

#include <limits>

#include "core/base/status.h"

namespace gradport::inference {

absl::StatusOr<ModelObjective> ModelObjective::Create(Model& model, const NamedArguments& inputs) {
  const ArrayType flat = FlatType(model);
  GP_ASSIGN_OR_RETURN(FlatCall gradient,
                      FlatCall::Prepare(model, {.value = true, .gradient = true}, flat, inputs));
  const ArrayType& result = gradient.captions()[0].type;
  if (!result.shape.empty() || IsComplex(result.dtype)) {
    return Invalid("a fit needs a result that is a real scalar, but this is ", ToString(result));
  }
  if (!model.integrated().empty()) return ModelObjective(model, std::move(gradient), {});
  GP_ASSIGN_OR_RETURN(FlatCall product, FlatCall::Prepare(model, {.hvp = true}, flat, inputs,
                                                          FlatCall::Tangent::kFlat));
  return ModelObjective(model, std::move(gradient), std::move(product));
}

absl::StatusOr<Point> ModelObjective::Evaluate(const Vector& x) const {
  Vector modes = history_.Guess(x);
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, gradient_.Run(ViewOf(x), StartingFrom(modes)));
  Point point = {x, ToVector(evaluation.results[0])[0], ToVector(evaluation.results[1])};
  if (!evaluation.failures.empty()) point.failure = std::move(evaluation.failures[0].message);
  if (modes.size() > 0 && !point.failed()) history_.Add(point, std::move(modes));
  return point;
}

absl::StatusOr<std::unique_ptr<const Conditional>> ModelObjective::ConditionalAt(
    const Vector& x) const {
  Vector modes = history_.Guess(x);
  return gradient_.ConditionalAt(ViewOf(x), StartingFrom(modes));
}

absl::StatusOr<Vector> ModelObjective::HessianTimes(const Vector& x,
                                                    const Vector& direction) const {
  if (!product_) return absl::FailedPreconditionError("the marginal target has no exact Hessian");
  GP_ASSIGN_OR_RETURN(const Evaluation evaluation, product_->Run(ViewOf(x), ViewOf(direction)));
  return ToVector(evaluation.results[0]);
}

double ModelObjective::epsilon() const {
  const bool single = model_.data().default_float == DType::kFloat32;
  return single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
}

}  // namespace gradport::inference
