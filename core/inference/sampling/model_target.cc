#include "core/inference/sampling/model_target.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/inference/element_names.h"

namespace gradport::sampling {
namespace {

void CopyNumbers(const Result& result, double* numbers) {
  const auto& array = std::get<HostArray>(result);
  if (array.type.dtype == DType::kFloat64) {
    array.bytes.copy(reinterpret_cast<char*>(numbers), array.bytes.size());
  } else {
    std::ranges::copy(array.elements<float>(), numbers);
  }
}

}  // namespace

absl::StatusOr<ModelTarget> ModelTarget::Create(Model& model,
                                                const inference::NamedArguments& inputs,
                                                int points) {
  Query query = {.log_jacobian = true, .value = true, .gradient = true};
  std::vector<Argument> arguments = inference::AddInputs(inputs, query);
  ArrayType flat = inference::FlatType(model);
  if (points > 1) flat.shape.insert(flat.shape.begin(), points);
  query.slots.push_back({.type = flat, .batched = points > 1});
  arguments.emplace_back(HostView{flat});
  GP_ASSIGN_OR_RETURN(std::shared_ptr<const Evaluator> evaluator, model.Prepare(query));
  return ModelTarget(model, std::move(evaluator), std::move(arguments));
}

absl::Span<const Argument> ModelTarget::ArgumentsAt(const Matrix& points) const {
  std::get<HostView>(arguments_.back()).bytes = {reinterpret_cast<const char*>(points.data()),
                                                 points.size() * sizeof(double)};
  return arguments_;
}

absl::Status ModelTarget::Evaluate(Batch& batch) const {
  const RunOptions options = {.diagnose = false,
                              .modes = absl::MakeSpan(batch.modes.data(), batch.modes.size())};
  GP_ASSIGN_OR_RETURN(const Evaluation evaluation, evaluator_->Run(ArgumentsAt(batch.x), options));
  CopyNumbers(evaluation.results[0], batch.lp.data());
  CopyNumbers(evaluation.results[1], batch.gradient.data());
  repeatable_ = repeatable_ && evaluation.repeatable;
  return absl::OkStatus();
}

absl::StatusOr<std::string> ModelTarget::WhyFirstPointFails(const Batch& batch) const {
  GP_ASSIGN_OR_RETURN(const Evaluation evaluation, evaluator_->Run(ArgumentsAt(batch.x)));
  const std::vector<Failure>& failures = evaluation.failures;
  return failures.empty() || failures[0].point != 0 ? "" : failures[0].message;
}

std::string ModelTarget::NameOf(int64_t element) const {
  return inference::ElementNames(model_).OfFlat(inference::ParameterAt(model_, element), element);
}

}  // namespace gradport::sampling
