#include "core/inference/results/fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/inference/advice.h"
#include "core/inference/bounded_variables.h"
#include "core/inference/loss.h"
#include "core/inference/model_objective.h"
#include "core/inference/results/effect_roles.h"
#include "core/inference/results/fit_estimates.h"
#include "core/inference/results/partial_errors.h"
#include "core/inference/results/row_terms.h"
#include "core/inference/start.h"

namespace gradport::inference {
namespace {

struct FitProblem {
  std::shared_ptr<Model> model;
  ModelObjective target;
  Quantities quantities;
  std::optional<Sandwich> sandwich;
  Vector start;
};

absl::StatusOr<std::optional<Sandwich>> SandwichOf(Model& model, const FitOptions& options) {
  if (!options.robust && !options.clusters) return std::nullopt;
  if (!model.integrated().empty()) {
    return Invalid(
        "no robust errors: with parameters integrated out, as group effects and REML have, the "
        "target is no sum over rows. Leave those out, and use the groups as clusters");
  }
  GP_ASSIGN_OR_RETURN(Sandwich sandwich, Sandwich::Create(model, options.inputs, options.clusters));
  return sandwich;
}

bool AllowsBounds(const Model& model, const FitOptions& options) {
  return options.allow_bounds || !model.integrated().empty();
}

// A wrong name or too large a result is refused before any kernel is built.
absl::StatusOr<FitProblem> Pose(std::shared_ptr<Model> model, const FitOptions& options) {
  GP_ASSIGN_OR_RETURN(model, WithParameters(std::move(model), options.start));
  if (model->joint().flat_size() == 0) {
    return Invalid("there is nothing to estimate: declare a param, or give a free name a start");
  }
  if (!model->source().result && model->source().target.empty()) {
    return Invalid("there is nothing to optimise: the model needs ~ or target +=");
  }
  GP_ASSIGN_OR_RETURN(ModelObjective target, ModelObjective::Create(*model, options.inputs));
  GP_ASSIGN_OR_RETURN(Quantities quantities, QuantitiesOf(*model, options, options.outputs));
  GP_ASSIGN_OR_RETURN(std::optional<Sandwich> sandwich, SandwichOf(*model, options));
  const OnBound on_bound = AllowsBounds(*model, options) ? OnBound::kLeaveOut : OnBound::kRefuse;
  GP_ASSIGN_OR_RETURN(Vector start, FlatStart(*model, options.start, options.inputs, on_bound));
  return FitProblem{std::move(model), std::move(target), std::move(quantities), std::move(sandwich),
                    std::move(start)};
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

// Fixed effects count even when they are integrated out, as R counts them under REML.
absl::Status AddCriteria(Model& model, const FitOptions& options, FitResult& result) {
  int64_t count = model.flat_size() - std::ssize(SpheresOf(model));
  for (const ParameterLayout& parameter : model.integrated()) {
    if (GroupEffects(model.source(), {parameter.name}).empty()) count += parameter.flat_size;
  }
  const double deviance = options.minimize ? NAN : -2 * result.value;
  result.rows = CountRows(model);
  result.aic = deviance + 2 * static_cast<double>(count);
  GP_ASSIGN_OR_RETURN(const int64_t observations, CountObservations(model, options.inputs));
  result.bic =
      observations > 0 ? deviance + std::log(observations) * static_cast<double>(count) : NAN;
  return absl::OkStatus();
}

// Nothing if there are no standard errors.
absl::StatusOr<std::optional<Uncertainty>> UncertaintyOf(const FitProblem& problem,
                                                         const Loss& loss, const Solution& solution,
                                                         const SearchOptions& search,
                                                         std::vector<std::string>& warnings) {
  const Vector& x = solution.point.x;
  Uncertainty uncertainty = solution.uncertainty;
  if (x.size() > search.max_hessian_size) {
    GP_ASSIGN_OR_RETURN(uncertainty,
                        PartialUncertainty(*problem.model, loss, solution, search, warnings));
  }
  if (x.size() > 0 && uncertainty.root.size() == 0) return std::nullopt;
  if (problem.sandwich) {
    GP_ASSIGN_OR_RETURN(uncertainty.root, problem.sandwich->Root(x, uncertainty.root));
    std::ranges::copy(problem.sandwich->warnings(), std::back_inserter(warnings));
  }
  return uncertainty;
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
  SearchOptions search = options.search;
  if (AllowsBounds(*problem.model, options)) search.bounds = BoundsOf(*problem.model);
  GP_ASSIGN_OR_RETURN(const Solution solution, Minimize(loss, problem.start, search, relay));

  FitResult result = {
      .outcome = solution.outcome,
      .message = DescribeOutcome(*problem.model, options.names, solution, options.minimize),
      .warnings = FitWarnings(*problem.model, options.names, solution),
      .value = loss.ToTarget(solution.point.value),
      .flat = solution.point.x,
      .iterations = solution.iterations,
      .evaluations = solution.evaluations};
  GP_RETURN_IF_ERROR(AddCriteria(*problem.model, options, result));
  GP_ASSIGN_OR_RETURN(std::optional<Uncertainty> uncertainty,
                      UncertaintyOf(problem, loss, solution, search, result.warnings));
  std::unique_ptr<const Conditional> conditional;
  if (!problem.model->integrated().empty()) {
    GP_ASSIGN_OR_RETURN(conditional, problem.target.ConditionalAt(result.flat));
  }
  GP_RETURN_IF_ERROR(AddEstimates(*problem.model, problem.quantities, conditional.get(),
                                  std::move(uncertainty), options, result));
  return result;
}

absl::StatusOr<std::vector<Quantities::Array>> CheckFit(std::shared_ptr<Model> model,
                                                        const FitOptions& options) {
  GP_ASSIGN_OR_RETURN(const FitProblem problem, Pose(std::move(model), options));
  std::vector<Quantities::Array> outputs = problem.quantities.arrays();
  std::erase_if(outputs, [](const Quantities::Array& array) { return array.parameter; });
  return outputs;
}

}  // namespace gradport::inference
