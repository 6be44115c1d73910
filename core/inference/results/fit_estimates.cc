#include "core/inference/results/fit_estimates.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"

namespace gradport::inference {
namespace {

double NaturalSize(const std::vector<ParameterLayout>& parameters) {
  double size = 0;
  for (const ParameterLayout& parameter : parameters) {
    size += static_cast<double>(Elements(parameter.type.shape));
  }
  return size;
}

bool HasCovariance(const Model& model, const FitOptions& options) {
  return model.flat_size() <= options.search.max_hessian_size;
}

// Of the covariance, and of `arrays` numbers for each element.
double ResultBytes(const Model& model, const Quantities& quantities, const FitOptions& options,
                   int arrays) {
  const double natural = HasCovariance(model, options) ? NaturalSize(model.parameters()) : 0;
  return (arrays * static_cast<double>(quantities.elements()) + natural * natural) * sizeof(double);
}

absl::Status AddConditional(const Model& model, const Conditional& conditional, Spread& spread) {
  spread.follow = [&](const Vector& direction) { return AsVector(conditional.Along(direction)); };
  Effects& effects = spread.effects.emplace_back();
  for (const ParameterLayout& parameter : model.integrated()) effects.names.insert(parameter.name);
  GP_ASSIGN_OR_RETURN(effects.variances, AsVector(conditional.Variances()));
  effects.times_covariance = [&](const Vector& right) {
    return AsVector(conditional.Solve(right));
  };
  effects.covariances = [&](absl::Span<const Conditional::Entry> entries) {
    return conditional.Covariances(entries);
  };
  return absl::OkStatus();
}

// What the result has room for.
struct Extras {
  bool intervals = false;
  bool uncertainty = false;
  bool uncertainty_of_effects = false;
};

Extras ChooseExtras(const Model& model, const Quantities& quantities, const Spread& spread,
                    const Conditional* conditional, const FitOptions& options) {
  const auto fits = [&](int arrays, double numbers) {
    return ResultBytes(model, quantities, options, arrays) + numbers * sizeof(double) <
           0.99 * static_cast<double>(options.result_bytes.most);
  };
  const auto columns = static_cast<double>(spread.shared.root.cols() + spread.shared.loose.cols());
  const double of_others = columns * NaturalSize(model.parameters());
  Extras extras = {.intervals = options.level && fits(5, 0),
                   .uncertainty = options.max_uncertainty_size > 0 &&
                                  HasCovariance(model, options) && fits(5, of_others)};
  if (conditional == nullptr || !extras.uncertainty) return extras;

  const Effects& effects = spread.effects[0];
  const double of_effects = columns * NaturalSize(model.integrated()) +
                            3 * static_cast<double>(conditional->most_entries());
  extras.uncertainty_of_effects =
      of_effects <= static_cast<double>(options.max_uncertainty_size) &&
      fits(5, of_others + of_effects) &&
      std::ranges::all_of(quantities.arrays(), [&](const Quantities::Array& array) {
        return !array.parameter || array.elementwise || !effects.names.contains(array.name);
      });
  return extras;
}

HostArray CovarianceOf(const std::vector<Estimate>& parameters, int64_t columns) {
  Matrix root(0, columns);
  for (const Estimate& parameter : parameters) {
    const Vector errors = ToVector(*parameter.std_error);
    root.conservativeResize(root.rows() + errors.size(), columns);
    if (columns == 0) continue;
    root.bottomRows(errors.size()) =
        errors.array().isNaN().replicate(1, columns).select(NAN, parameter.shared.root);
  }
  const Matrix covariance = root * root.transpose();
  return HostArray::FromDoubles({DType::kFloat64, {root.rows(), root.rows()}}, covariance);
}

absl::Status TryEstimates(const Model& model, const Quantities& quantities, const Vector& point,
                          const std::optional<Spread>& spread, const Extras& extras,
                          const FitOptions& options, FitResult& result) {
  EstimateOptions wanted = {.level = extras.intervals ? options.level : std::nullopt};
  for (const ParameterLayout& parameter : model.parameters()) {
    if (HasCovariance(model, options)) wanted.shared.insert(parameter.name);
  }
  for (const ParameterLayout& parameter : model.integrated()) {
    if (extras.uncertainty_of_effects) wanted.shared.insert(parameter.name);
  }
  GP_ASSIGN_OR_RETURN(std::vector<Estimate> estimates,
                      EstimateAll(quantities, point, spread, wanted, result.warnings));
  for (Estimate& estimate : estimates) {
    if (extras.uncertainty) StoreShared(estimate, result.uncertainty);
    const bool integrated =
        std::ranges::count(model.integrated(), estimate.name, &ParameterLayout::name) > 0;
    (!estimate.parameter ? result.outputs
     : integrated        ? result.integrated
                         : result.parameters)
        .push_back(std::move(estimate));
  }
  if (spread && HasCovariance(model, options)) {
    result.covariance = CovarianceOf(result.parameters, spread->shared.root.cols());
  }
  if (spread && options.level && !extras.intervals) {
    result.warnings.emplace_back("the result has no room for intervals. Ask for fewer outputs");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Quantities> QuantitiesOf(Model& model, const FitOptions& options,
                                        const std::vector<std::string>& outputs) {
  GP_ASSIGN_OR_RETURN(Draft draft, Draft::Create(model.joint(), model.source(), options.inputs,
                                                 {.outputs = outputs}, Units::kUnconstrained));
  GP_ASSIGN_OR_RETURN(Quantities quantities,
                      Quantities::Create(std::move(draft), {.links = options.level.has_value()}));
  GP_RETURN_IF_ERROR(options.result_bytes.Check(
      ResultBytes(model, quantities, options, 2),
      "bytes in the result (ask for fewer outputs, or lower max_hessian_size)"));
  return quantities;
}

absl::Status AddEstimates(Model& model, const Quantities& quantities,
                          const Conditional* conditional, std::optional<Uncertainty> uncertainty,
                          const FitOptions& options, FitResult& result) {
  const Vector point = conditional == nullptr ? result.flat : *AsVector(conditional->point());
  std::optional<Spread> spread;
  if (uncertainty) spread = {.shared = *std::move(uncertainty)};
  if (spread && conditional != nullptr) {
    GP_RETURN_IF_ERROR(AddConditional(model, *conditional, *spread));
  }
  const auto attempt = [&](const Quantities& some) -> absl::Status {
    const Extras extras =
        spread ? ChooseExtras(model, some, *spread, conditional, options) : Extras();
    GP_RETURN_IF_ERROR(TryEstimates(model, some, point, spread, extras, options, result));
    if (!extras.uncertainty_of_effects) return absl::OkStatus();
    return StoreEffects(some, spread->effects[0].names, *conditional, result.uncertainty);
  };
  absl::Status status = attempt(quantities);
  if (!absl::IsInvalidArgument(status) || options.outputs.empty()) return status;
  result.warnings.push_back(absl::StrCat("the outputs are left out: ", status.message()));
  GP_ASSIGN_OR_RETURN(const Quantities plain, QuantitiesOf(model, options, {}));
  return attempt(plain);
}

}  // namespace gradport::inference
