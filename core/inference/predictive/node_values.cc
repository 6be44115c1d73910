#include "core/inference/predictive/node_values.h"

#include <utility>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/model/build_options.h"
#include "core/model/checks.h"

namespace gradport::inference {

absl::StatusOr<NodeValues> NodeValues::Create(Model& model, FlatGraph extended, const Nodes& nodes,
                                              Inputs inputs) {
  extended.outputs.clear();
  for (const int node : nodes) extended.outputs.push_back({absl::StrCat(node), node});
  GP_ASSIGN_OR_RETURN(std::shared_ptr<Model> derived,
                      Model::Create(std::move(extended), model.data(), model.Fitted()));
  return NodeValues(std::move(derived), std::move(inputs));
}

Query NodeValues::QueryFor(const Nodes& nodes, const ArrayType& flat,
                           const Inputs& by_point) const {
  Query query = {.slots = {{.type = flat, .batched = flat.shape.size() == 2}}};
  for (const int node : nodes) query.outputs.push_back(absl::StrCat(node));
  for (const Inputs* inputs : {&inputs_, &by_point}) {
    for (const auto& [name, input] : *inputs) {
      query.slots.push_back({.name = name,
                             .type = TypeOf(input),
                             .resident = std::holds_alternative<DeviceArrayPtr>(input),
                             .batched = inputs == &by_point});
    }
  }
  return query;
}

absl::StatusOr<BuiltModel> NodeValues::Built(const Nodes& nodes) const {
  const Query query = QueryFor(nodes, {DType::kFloat64, {flat_size()}}, {});
  GP_ASSIGN_OR_RETURN(BuildOptions options, OptionsFor(model_->data(), source(), query));
  options.only_outputs = query.outputs;  // In the order of `nodes`.
  options.facts.of_model = model_->Fitted();
  return Build(source(), options);
}

absl::StatusOr<std::map<int, Shape>> NodeValues::Shapes(const Nodes& nodes) const {
  GP_ASSIGN_OR_RETURN(const BuiltModel built, Built(nodes));
  std::map<int, Shape> shapes;
  for (const NamedValue& output : built.outputs)
    shapes[std::stoi(output.name)] = output.value.shape();
  return shapes;
}

absl::StatusOr<NodeValues::Arrays> NodeValues::Fixed(const Nodes& nodes) const {
  GP_ASSIGN_OR_RETURN(const BuiltModel built, Built(nodes));
  const auto evaluate = [&](absl::Span<const Value> values) {
    return ValueOrThrow(model_->data().Evaluate(values));
  };
  return Catching([&] {
    std::vector<Value> values;
    values.reserve(nodes.size());
    for (const NamedValue& output : built.outputs) values.push_back(output.value);
    OpenConditions(values, evaluate);  // Refuses bad data.
    std::vector<HostArray> results = evaluate(WithoutChecks(values));
    Arrays arrays;
    auto next = results.begin();
    for (const int node : nodes) arrays[node] = std::move(*next++);
    return arrays;
  });
}

absl::StatusOr<NodeValues::Arrays> NodeValues::At(const Nodes& nodes, const HostView& flat,
                                                  const Inputs& by_point) const {
  if (nodes.empty()) return Arrays();
  GP_ASSIGN_OR_RETURN(const auto evaluator, model_->Prepare(QueryFor(nodes, flat.type, by_point)));
  std::vector<Argument> arguments = {flat};
  for (const Inputs* inputs : {&inputs_, &by_point}) {
    for (const auto& [name, input] : *inputs) arguments.push_back(input);
  }
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, evaluator->Run(arguments));
  if (!evaluation.failures.empty()) return Invalid("at a draw, ", evaluation.failures[0].message);
  Arrays arrays;
  for (size_t k = 0; k < evaluation.results.size(); ++k) {
    arrays[std::stoi(evaluator->captions()[k].of)] =
        std::get<HostArray>(std::move(evaluation.results[k]));
  }
  return arrays;
}

}  // namespace gradport::inference
