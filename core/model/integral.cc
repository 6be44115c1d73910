#include "core/model/integral.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/model/graph_evaluator.h"

namespace gradport {
namespace {

size_t SlotNamed(const Query& query, const std::string& name) {
  return query.Find(Slot::Use::kInput, name) - query.slots.data();
}

// The joint target, with the variables in the form that differences need. That form is known only
// from a first formulation.
absl::StatusOr<Formulation> FormulateJoint(Integral& integral, Formulating formulate) {
  GP_ASSIGN_OR_RETURN(Formulation formulation, formulate(integral.JointQuery()));
  const Query given = integral.point;
  for (const std::string& name : formulation.variables) {
    const size_t index = SlotNamed(given, name);
    Slot& slot = integral.point.slots[index];
    if (IsComplex(slot.type.dtype)) {
      return Invalid("`", name,
                     "` is complex, which a model with `integrate` cannot differentiate");
    }
    slot.type.dtype = DType::kFloat64;
    slot.resident = false;
    integral.variables.push_back({index, {integral.size(), Elements(slot.type.shape)}});
  }
  if (given == integral.point) return formulation;
  return formulate(integral.JointQuery());
}

laplace::Problem ProblemOf(const Integral& integral, Formulation formulation) {
  const std::shared_ptr<const BoundData> data = integral.data;
  laplace::Problem problem = {
      .target = formulation.results[0],
      .quadrature = data->integration.quadrature,
      .device = data->device,
      .limits = data->limits,
      .options = data->plan,
      .compile = [data](Signature signature) { return data->Compile(std::move(signature)); },
      .evaluate = [data](Value value) -> absl::StatusOr<HostArray> {
        GP_ASSIGN_OR_RETURN(std::vector<HostArray> arrays, data->Evaluate({value}));
        return std::move(arrays[0]);
      }};
  if (formulation.first_broken) {
    problem.outside =
        Less(formulation.first_broken, static_cast<int>(formulation.conditions.size()));
  }
  const auto& slots = integral.point.slots;
  for (size_t k = 0; k < slots.size(); ++k)
    problem.arguments.push_back({formulation.arguments[k], slots[k].resident});
  for (const Integral::Variable& variable : integral.variables)
    problem.variables.push_back(formulation.arguments[variable.slot]);
  problem.effects.assign(formulation.arguments.begin() + std::ssize(slots),
                         formulation.arguments.end());
  problem.graph = std::move(formulation.graph);
  return problem;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Integral>> Integral::Create(
    Query point, const std::vector<Slot>& modes, Formulating formulate, Model& model,
    const std::shared_ptr<const BoundData>& data) {
  auto integral =
      std::make_shared<Integral>(Integral{.point = std::move(point), .modes = modes, .data = data});
  for (const ParameterLayout& parameter : model.joint().parameters()) {
    const bool integrated = data->integration.names.contains(parameter.name);
    (integrated ? integral->modes_in_joint : integral->flat_in_joint)
        .push_back({parameter.flat_offset, parameter.flat_size});
  }
  GP_ASSIGN_OR_RETURN(Formulation formulation, FormulateJoint(*integral, formulate));
  GP_ASSIGN_OR_RETURN(laplace::Problem problem,
                      Catching([&] { return ProblemOf(*integral, std::move(formulation)); }));
  GP_ASSIGN_OR_RETURN(integral->warnings, Catching([&] {
                        return laplace::CheckSmooth(problem.target, problem.effects);
                      }));
  integral->marginal = std::make_unique<const laplace::Marginal>(std::move(problem));

  const Query joint = integral->JointQuery();
  GP_ASSIGN_OR_RETURN(formulation, formulate(joint));
  integral->joint = std::make_unique<const GraphEvaluator>(std::move(formulation), joint, data);
  return integral;
}

Query Integral::JointQuery() const {
  Query joint = point;
  joint.slots.insert(joint.slots.end(), modes.begin(), modes.end());
  return joint;
}

void Integral::AddModes(absl::Span<const double> numbers, std::vector<Argument>& arguments) const {
  for (const Slot& slot : modes) {
    arguments.emplace_back(ViewAs(slot.type.shape, numbers.data()));
    numbers.remove_prefix(Elements(slot.type.shape));
  }
}

const Integral::Variable& Integral::VariableNamed(const std::string& name) const {
  return *std::ranges::find(variables, SlotNamed(point, name), &Variable::slot);
}

int64_t Integral::size() const {
  return variables.empty() ? 0 : variables.back().numbers.offset + variables.back().numbers.size;
}

HostView ViewAs(const Shape& shape, const double* numbers) {
  return {{DType::kFloat64, shape},
          {reinterpret_cast<const char*>(numbers), Elements(shape) * sizeof(double)}};
}

}  // namespace gradport
