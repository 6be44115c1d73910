#include "core/inference/fit.h"

#include <utility>

#include "core/base/status.h"
#include "core/inference/advice.h"
#include "core/inference/loss.h"
#include "core/inference/model_objective.h"
#include "core/inference/start.h"

namespace gradport::inference {
namespace {

struct FitProblem {
  std::shared_ptr<Model> model;
  ModelObjective target;
  DeltaMethod delta_method;
  Vector start;
};

absl::Status CheckResultSize(const Model& model, const DeltaMethod& delta_method,
                             const FitOptions& options) {
  double natural = 0;
  for (const ParameterLayout& parameter : model.parameters()) {
    natural += static_cast<double>(Elements(parameter.type.shape));
  }
  const bool dense = model.flat_size() <= options.search.max_hessian_size;
  const double numbers =
      2 * static_cast<double>(delta_method.elements()) + (dense ? natural * natural : 0);
  return options.result_bytes.Check(
      numbers * sizeof(double),
      "bytes in the result (ask for fewer outputs, or lower max_hessian_size)");
}

// A wrong name or too large a result is refused before any kernel is built.
absl::StatusOr<FitProblem> Pose(std::shared_ptr<Model> model, const FitOptions& options) {
  GP_ASSIGN_OR_RETURN(model, WithParameters(std::move(model), options.start));
  if (model->flat_size() == 0) {
    return Invalid("there is nothing to estimate: declare a param, or give a free name a start");
  }
  if (!model->source().result && model->source().target.empty()) {
    return Invalid("there is nothing to optimise: the model needs ~ or target +=");
  }
  GP_ASSIGN_OR_RETURN(ModelObjective target, ModelObjective::Create(*model, options.inputs));
  GP_ASSIGN_OR_RETURN(DeltaMethod delta_method,
                      DeltaMethod::Create(*model, options.inputs, options.outputs));
  GP_RETURN_IF_ERROR(CheckResultSize(*model, delta_method, options));
  GP_ASSIGN_OR_RETURN(Vector start, FlatStart(*model, options.start, options.inputs));
  return FitProblem{std::move(model), std::move(target), std::move(delta_method), std::move(start)};
}

std::vector<Sphere> SpheresOf(const Model& model) {
  std::vector<Sphere> spheres;
  for (const ParameterLayout& parameter : model.parameters()) {
    if (model.Declaration(parameter).constraint != "unit_vector") continue;
    for (int64_t k = 0; k < parameter.flat_size; k += parameter.type.shape.back()) {
      spheres.push_back({parameter.flat_offset + k, parameter.type.shape.back()});
    }
  }
  return spheres;
}

// An output that fails at the estimate costs only the outputs, and adds a warning.
absl::StatusOr<Estimates> Summarize(const FitProblem& problem, const Solution& solution,
                                    const NamedArguments& inputs,
                                    std::vector<std::string>& warnings) {
  const Vector& x = solution.point.x;
  absl::StatusOr<Estimates> estimates = problem.delta_method.Apply(x, solution.uncertainty);
  if (!absl::IsInvalidArgument(estimates.status())) return estimates;
  warnings.push_back(absl::StrCat("the outputs are left out: ", estimates.status().message()));
  GP_ASSIGN_OR_RETURN(const DeltaMethod plain, DeltaMethod::Create(*problem.model, inputs));
  return plain.Apply(x, solution.uncertainty);
}

}  // namespace

absl::StatusOr<FitResult> Fit(std::shared_ptr<Model> model, const FitOptions& options,
                              const Listener& listener) {
  GP_ASSIGN_OR_RETURN(const FitProblem problem, Pose(std::move(model), options));
  const Loss loss(problem.target, options.minimize, SpheresOf(*problem.model));
  const auto relay = [&](Progress progress) {
    progress.value = loss.ToTarget(progress.value);
    if (listener) listener(progress);
  };
  GP_ASSIGN_OR_RETURN(const Solution solution,
                      Minimize(loss, problem.start, options.search, relay));

  FitResult result = {.outcome = solution.outcome,
                      .message = DescribeOutcome(*problem.model, solution, options.minimize),
                      .warnings = FitWarnings(*problem.model, solution, options.search),
                      .value = loss.ToTarget(solution.point.value),
                      .flat = solution.point.x,
                      .iterations = solution.iterations,
                      .evaluations = solution.evaluations};
  GP_ASSIGN_OR_RETURN(result.estimates,
                      Summarize(problem, solution, options.inputs, result.warnings));
  return result;
}

absl::Status CheckFit(std::shared_ptr<Model> model, const FitOptions& options) {
  return Pose(std::move(model), options).status();
}

}  // namespace gradport::inference
