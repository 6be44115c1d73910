#include "core/inference/flat_call.h"

#include "core/base/status.h"

namespace gradport::inference {

std::vector<Argument> AddInputs(const NamedArguments& inputs, Query& query) {
  std::vector<Argument> arguments;
  for (const auto& [name, input] : inputs) {
    const bool resident = std::holds_alternative<DeviceArrayPtr>(input);
    query.slots.push_back({Slot::Use::kInput, name, TypeOf(input), resident});
    arguments.push_back(input);
  }
  return arguments;
}

absl::StatusOr<FlatCall> FlatCall::Prepare(Model& model, Query query, const ArrayType& flat,
                                           const NamedArguments& inputs, Tangent tangent) {
  const auto add_flat = [&](Slot::Use use) {
    query.slots.push_back({.use = use, .type = flat, .batched = flat.shape.size() == 2});
  };
  add_flat(Slot::Use::kInput);
  std::vector<Argument> arguments = AddInputs(inputs, query);
  if (tangent == Tangent::kFlat) add_flat(Slot::Use::kTangent);
  GP_ASSIGN_OR_RETURN(std::shared_ptr<const Evaluator> evaluator, model.Prepare(query));
  return FlatCall(std::move(evaluator), std::move(arguments));
}

std::vector<Argument> FlatCall::ArgumentsAt(const HostView& flat) const {
  std::vector<Argument> arguments = {flat};
  arguments.insert(arguments.end(), inputs_.begin(), inputs_.end());
  return arguments;
}

absl::StatusOr<Evaluation> FlatCall::Run(const HostView& flat, const RunOptions& options) const {
  return evaluator_->Run(ArgumentsAt(flat), options);
}

absl::StatusOr<Evaluation> FlatCall::Run(const HostView& flat, const HostView& tangent) const {
  std::vector<Argument> arguments = ArgumentsAt(flat);
  arguments.emplace_back(tangent);
  return evaluator_->Run(arguments);
}

absl::StatusOr<std::unique_ptr<const Conditional>> FlatCall::ConditionalAt(
    const HostView& flat, const RunOptions& options) const {
  return evaluator_->ConditionalAt(ArgumentsAt(flat), options);
}

absl::StatusOr<Evaluation> RunFlat(Model& model, Query query, const HostView& flat,
                                   const NamedArguments& inputs) {
  GP_ASSIGN_OR_RETURN(const FlatCall call,
                      FlatCall::Prepare(model, std::move(query), flat.type, inputs));
  return call.Run(flat);
}

HostView ViewOf(absl::Span<const double> numbers) {
  return {{DType::kFloat64, {std::ssize(numbers)}},
          {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)}};
}

Vector ToVector(const Result& result) {
  const auto& array = std::get<HostArray>(result);
  Vector vector(Elements(array.type.shape));
  for (int64_t i = 0; i < vector.size(); ++i) vector[i] = array.DoubleAt(i);
  return vector;
}

}  // namespace gradport::inference
