#include "core/inference/model_objective.h"

#include <limits>

#include "core/base/status.h"

namespace gradport::inference {
namespace {

Query ValueAndGradient() { return {.value = true, .gradient = true}; }

}  // namespace

absl::StatusOr<ModelObjective> ModelObjective::Create(Model& model, const NamedArguments& inputs) {
  const ArrayType flat = FlatType(model);
  GP_ASSIGN_OR_RETURN(FlatCall gradient,
                      FlatCall::Prepare(model, ValueAndGradient(), flat, inputs));
  const ArrayType& result = gradient.labels()[0].type;
  if (!result.shape.empty() || IsComplex(result.dtype)) {
    return Invalid("a fit needs a result that is a real scalar, but this is ", ToString(result));
  }
  if (!model.integrated().empty()) return ModelObjective(model, inputs, std::move(gradient), {});
  GP_ASSIGN_OR_RETURN(FlatCall product, FlatCall::Prepare(model, {.hvp = true}, flat, inputs,
                                                          FlatCall::Tangent::kFlat));
  return ModelObjective(model, inputs, std::move(gradient), std::move(product));
}

absl::StatusOr<std::vector<Point>> ModelObjective::Evaluate(absl::Span<const Vector> xs) const {
  std::vector<Point> points;
  if (xs.empty()) return points;
  Vector modes = history_.Guess(xs[0]);
  const RunOptions options = StartingFrom(modes);
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, xs.size() == 1 ? gradient_.Run(ViewOf(xs[0]), options)
                                                            : RunBatch(xs, options));
  const Vector values = ToVector(evaluation.results[0]);
  const Vector gradients = ToVector(evaluation.results[1]);
  const int64_t size = model_.flat_size();
  points.reserve(xs.size());
  for (int64_t k = 0; k < values.size(); ++k) {
    points.push_back({xs[k], values[k], gradients.segment(k * size, size)});
  }
  for (auto& [k, message] : evaluation.failures) points[k].failure = std::move(message);
  if (modes.size() > 0 && !points.back().failed()) history_.Add(points.back(), std::move(modes));
  return points;
}

absl::StatusOr<Evaluation> ModelObjective::RunBatch(absl::Span<const Vector> xs,
                                                    const RunOptions& options) const {
  HostArray rows = {{DType::kFloat64, {std::ssize(xs), model_.flat_size()}}};
  for (const Vector& x : xs) absl::StrAppend(&rows.bytes, ViewOf(x).bytes);
  GP_ASSIGN_OR_RETURN(const FlatCall call,
                      FlatCall::Prepare(model_, ValueAndGradient(), rows.type, inputs_));
  return call.Run(rows.view(), options);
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
