#include "core/inference/start.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/inference/source_nodes.h"

namespace gradport::inference {
namespace {

// The same source, with the free names in `start` declared as parameters of their shapes.
FlatGraph Declaring(const FlatGraph& source, const NamedArguments& start) {
  FlatGraph graph = source;
  graph.nodes.clear();
  const auto add = [&](FlatNode node) {
    graph.nodes.push_back(std::move(node));
    return static_cast<int>(graph.nodes.size()) - 1;
  };
  std::map<std::string, int> declared;
  std::vector<int> moved;
  for (FlatNode node : source.nodes) {
    for (int& argument : node.args) argument = moved[argument];
    for (auto& [keyword, argument] : node.keywords) argument = moved[argument];
    if (node.op != "variable" || !start.contains(node.name)) {
      moved.push_back(add(std::move(node)));
      continue;
    }
    if (!declared.contains(node.name)) {
      for (const int64_t size : TypeOf(start.at(node.name)).shape) {
        node.args.push_back(add({.op = "literal", .literal = size}));
      }
      node.op = "param";
      declared[node.name] = add(node);
    }
    moved.push_back(declared[node.name]);
  }
  for (int& term : graph.target) term = moved[term];
  if (graph.result) graph.result = moved[*graph.result];
  for (FlatOutput& output : graph.outputs) output.node = moved[output.node];
  return graph;
}

// `point` has every parameter, and the inputs.
absl::StatusOr<Vector> Unconstrain(Model& model, const NamedArguments& point) {
  Query query = {.task = Query::Task::kUnconstrain};
  const std::vector<Argument> arguments = AddInputs(point, query);
  GP_ASSIGN_OR_RETURN(const auto evaluator, model.Prepare(query));
  GP_ASSIGN_OR_RETURN(const Evaluation evaluation, evaluator->Run(arguments));
  if (evaluation.failures.empty()) return ToVector(evaluation.results[0]);
  return Invalid("at the start: ", evaluation.failures[0].message);
}

// The parameters that the bounds of `parameter` are computed from.
std::set<std::string> ParametersInBounds(const Model& model, const ParameterLayout& parameter) {
  std::vector<int> bounds;
  for (const auto& [keyword, node] : model.Declaration(parameter).keywords) {
    if (keyword == "lower" || keyword == "upper") bounds.push_back(node);
  }
  const std::vector<bool> used = NodesUnder(model.source(), bounds);
  std::set<std::string> names;
  for (size_t k = 0; k < used.size(); ++k) {
    const FlatNode& node = model.source().nodes[k];
    if (used[k] && node.op == "param") names.insert(node.name);
  }
  return names;
}

// The same model and flat layout, but `parameters` have no bounds.
absl::StatusOr<std::shared_ptr<Model>> WithoutBounds(Model& model,
                                                     const std::set<std::string>& parameters) {
  FlatGraph source = model.source();
  for (FlatNode& node : source.nodes) {
    if (node.op == "param" && parameters.contains(node.name)) node.keywords.clear();
  }
  // Fitted facts save a second look at the data, but a model that has them integrates nothing out.
  return Model::Create(std::move(source), model.data(),
                       model.integrated().empty() ? std::optional(model.Fitted()) : std::nullopt);
}

// `start` has some of the parameters. A model unconstrains them all together, so the others get
// stand-ins, whose elements of the result mean nothing.
absl::StatusOr<Vector> UnconstrainSome(Model& model, const NamedArguments& start,
                                       const NamedArguments& inputs) {
  NamedArguments point = start;
  std::map<std::string, HostArray> stand_ins;
  if (start.size() < model.parameters().size()) {
    const Vector inside = Vector::Constant(model.flat_size(), 0.5);
    GP_ASSIGN_OR_RETURN(stand_ins, NaturalStart(model, ViewOf(inside), inputs));
    for (const auto& [name, value] : stand_ins) point.emplace(name, value.view());
  }
  point.insert(inputs.begin(), inputs.end());

  std::set<std::string> displaced;  // Stand-ins whose bounds move with the start.
  std::string advice;
  for (const ParameterLayout& parameter : model.parameters()) {
    const bool given = start.contains(parameter.name);
    for (const std::string& other : ParametersInBounds(model, parameter)) {
      if (!given && start.contains(other)) displaced.insert(parameter.name);
      if (given && !start.contains(other)) {
        advice = absl::StrCat(". A bound of `", parameter.name, "` depends on `", other,
                              "`, so give that a start too");
      }
    }
  }
  std::shared_ptr<Model> relaxed;
  if (!displaced.empty()) {
    GP_ASSIGN_OR_RETURN(relaxed, WithoutBounds(model, displaced));
  }
  absl::StatusOr<Vector> flat = Unconstrain(relaxed ? *relaxed : model, point);
  if (absl::IsInvalidArgument(flat.status())) return Invalid(flat.status().message(), advice);
  return flat;
}

bool IsFiniteOnHost(const Argument& array) {
  const auto* host = std::get_if<HostView>(&array);
  return host != nullptr && ToVector(HostArray{host->type, std::string(host->bytes)}).allFinite();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Model>> WithParameters(std::shared_ptr<Model> model,
                                                      const NamedArguments& start) {
  if (model->joint().parameters().empty() && !start.empty()) {
    GP_ASSIGN_OR_RETURN(model, Model::Create(Declaring(model->source(), start), model->data()));
  }
  std::vector<std::string> names;
  for (const ParameterLayout& parameter : model->joint().parameters())
    names.push_back(parameter.name);
  for (const auto& [name, array] : start) {
    if (IsComplex(TypeOf(array).dtype)) {
      return Invalid("`", name, "` is complex; fit its real and imaginary parts as two parameters");
    }
    if (std::ranges::count(names, name) > 0) continue;
    return Invalid("`", name, "` has a start, but is not among the parameters: ",
                   names.empty() ? "none" : absl::StrJoin(names, ", "));
  }
  return model;
}

absl::StatusOr<Vector> FlatStart(Model& model, const NamedArguments& start,
                                 const NamedArguments& inputs, OnBound on_bound) {
  Vector flat = Vector::Constant(model.flat_size(), NAN);
  NamedArguments point = start;
  for (const ParameterLayout& parameter : model.integrated()) point.erase(parameter.name);
  if (point.empty()) return flat;

  std::deque<HostArray> filled;  // One number starts a whole array.
  for (const ParameterLayout& parameter : model.parameters()) {
    const auto given = point.find(parameter.name);
    const auto* one = given == point.end() ? nullptr : std::get_if<HostView>(&given->second);
    if (one == nullptr || !one->type.shape.empty()) continue;
    const std::vector<double> numbers(Elements(parameter.type.shape),
                                      HostArray{one->type, std::string(one->bytes)}.DoubleAt(0));
    given->second = filled.emplace_back(HostArray::FromDoubles(parameter.type, numbers)).view();
  }
  GP_ASSIGN_OR_RETURN(const Vector all, UnconstrainSome(model, point, inputs));
  for (const auto& [name, type, offset, size] : model.parameters()) {
    if (!start.contains(name)) continue;
    const auto own = all.segment(offset, size).array();
    if (!own.allFinite() && (on_bound == OnBound::kRefuse || !IsFiniteOnHost(start.at(name)))) {
      return Invalid("the start of `", name, "` must be finite, and not on a bound");
    }
    flat.segment(offset, size) = own.isFinite().select(own, NAN);
  }
  return flat;
}

absl::StatusOr<std::map<std::string, HostArray>> NaturalStart(Model& model, const HostView& flat,
                                                              const NamedArguments& inputs) {
  GP_ASSIGN_OR_RETURN(Evaluation evaluation,
                      RunFlat(model, {.task = Query::Task::kConstrain}, flat, inputs));
  if (!evaluation.failures.empty()) return Invalid(evaluation.failures[0].message);
  std::map<std::string, HostArray> natural;
  for (size_t k = 0; k < evaluation.results.size(); ++k) {
    natural[model.parameters()[k].name] = std::get<HostArray>(std::move(evaluation.results[k]));
  }
  return natural;
}

}  // namespace gradport::inference
