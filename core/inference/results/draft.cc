#include "core/inference/results/draft.h"

#include <algorithm>
#include <iterator>

#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/model/build_options.h"
#include "core/model/graph_evaluator.h"
#include "core/model/text_use.h"

namespace gradport::inference {

Slot VectorSlot(Slot::Use use, std::string name, int64_t size) {
  return {.use = use, .name = std::move(name), .type = {DType::kFloat64, {size}}};
}

absl::StatusOr<std::vector<Result>> DraftCall::Run(const Vector& point,
                                                   absl::Span<const HostView> added) const {
  std::vector<Argument> arguments(added.begin(), added.end());
  arguments.emplace_back(ViewOf(point));
  arguments.insert(arguments.end(), inputs_.begin(), inputs_.end());
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, evaluator_->Run(arguments));
  if (!evaluation.failures.empty()) return Invalid(evaluation.failures[0].message);
  return std::move(evaluation.results);
}

absl::StatusOr<Draft> Draft::Create(Model& model, const FlatGraph& source,
                                    const NamedArguments& inputs, Query wanted, Units units,
                                    const DataArrays& more_data) {
  BoundData data = model.data();
  data.arrays.insert(more_data.begin(), more_data.end());
  wanted.slots.push_back(VectorSlot(Slot::Use::kInput, "", 0));
  AddInputs(inputs, wanted);
  GP_ASSIGN_OR_RETURN(BuildOptions options, OptionsFor(data, source, wanted));
  options.flat = units == Units::kUnconstrained;
  options.defer_unseen_ids = true;
  options.facts.of_model = model.Fitted();
  GP_ASSIGN_OR_RETURN(BuiltModel built, Build(source, options));
  return Draft(source, std::move(data), inputs, std::move(built));
}

std::vector<Variable> Draft::Parameters() const {
  std::vector<Variable> parameters;
  std::ranges::copy_if(built_.variables, std::back_inserter(parameters),
                       [](const Variable& variable) { return variable.role == Role::kParam; });
  return parameters;
}

std::vector<Part> Draft::Parts() const {
  std::vector<Part> parts;
  int64_t offset = 0;
  for (const Variable& parameter : Parameters()) {
    parts.push_back({parameter.name, offset, parameter.input.shape()});
    offset += parameter.input.elements();
  }
  return parts;
}

int64_t Draft::point_size() const {
  const std::vector<Part> parts = Parts();
  return parts.empty() ? 0 : parts.back().offset + parts.back().size();
}

std::set<std::string> Draft::ParametersIn(Value value) const {
  std::set<std::string> names;
  for (const Value node : TopologicalOrder({value})) {
    if (node->kind != Kind::kInput || node->fixed) continue;
    const std::string& name = node->as<InputInfo>().name;
    if (!inputs_.contains(name)) names.insert(name);
  }
  return names;
}

std::vector<std::string> Draft::Warnings() const {
  std::vector<TextColumn> columns;
  for (const auto& [name, legend] : data_.legends)
    std::ranges::move(MisleadingColumns(name, legend), std::back_inserter(columns));
  std::vector<std::string> warnings = TextUsedAsNumbers(*source_, built_, std::move(columns));
  std::ranges::copy(built_.warnings, std::back_inserter(warnings));
  return warnings;
}

Value Draft::Add(std::string name, Role role, const Shape& shape) {
  const Value input = Input(*built_.graph, name, {data_.default_float, shape}, /*fixed=*/false);
  built_.variables.push_back({.name = std::move(name),
                              .role = role,
                              .input = input,
                              .natural = input,
                              .unconstrained = input});
  return input;
}

Value Draft::AddParameter(std::string name, const Shape& shape) {
  return Add(std::move(name), Role::kParam, shape);
}

Value Draft::AddInput(std::string name, const Shape& shape) {
  return Add(std::move(name), Role::kInput, shape);
}

Value Draft::AddData(const std::string& name, const HostView& array) {
  data_.arrays[name] = ValueOrThrow(Upload(*data_.device, array, {.narrow = true}));
  return Input(*built_.graph, name, data_.SeenAs(array.type), /*fixed=*/true);
}

absl::StatusOr<DraftCall> Draft::Finish(Query query) && {
  query.slots.push_back(VectorSlot(Slot::Use::kInput, "", point_size()));
  std::vector<Argument> inputs = AddInputs(inputs_, query);
  const auto data = std::make_shared<const BoundData>(std::move(data_));
  GP_ASSIGN_OR_RETURN(Formulation formulation, Formulate(std::move(built_), query, *data));
  return DraftCall(std::make_shared<const GraphEvaluator>(std::move(formulation), query, data),
                   std::move(inputs));
}

}  // namespace gradport::inference
