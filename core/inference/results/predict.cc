#include "core/inference/results/predict.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/inference/results/effect_roles.h"
#include "core/inference/results/new_groups.h"

namespace gradport::inference {
namespace {

absl::StatusOr<Vector> NaturalPoint(const Model& model, const PredictOptions& options) {
  for (const std::string& name : options.integrated) {
    if (std::ranges::count(model.parameters(), name, &ParameterLayout::name) > 0) continue;
    return Invalid("`", name, "` is among the integrated, but the model has no such parameter");
  }
  Vector point;
  for (const ParameterLayout& parameter : model.parameters()) {
    const auto given = options.estimate.find(parameter.name);
    if (given == options.estimate.end()) {
      return Invalid("no estimate was given for parameter `", parameter.name, "`");
    }
    const ArrayType& type = given->second.type;
    if (type.shape != parameter.type.shape || IsComplex(type.dtype)) {
      return Invalid("the estimate of `", parameter.name, "` is ", ToString(type), ", but must be ",
                     ToString(parameter.type));
    }
    point.conservativeResize(point.size() + Elements(type.shape));
    point.tail(Elements(type.shape)) = ToVector(given->second);
  }
  return point;
}

// For the population the new rows need no groups, so those left out get a code that none has.
absl::StatusOr<DataArrays> AbsentGroups(const Model& model, const PredictOptions& options) {
  DataArrays absent;
  if (!options.population) return absent;
  std::optional<int64_t> rows;
  for (const auto& [name, array] : model.data().arrays) {
    const auto sparse = model.data().sparse.find(name.substr(0, name.rfind('.')));
    const Shape& shape = sparse == model.data().sparse.end() ? array->type.shape : sparse->second;
    if (!shape.empty()) rows = std::max(rows.value_or(0), shape[0]);
  }
  const std::vector<int64_t> codes(rows.value_or(1), -1);
  GP_ASSIGN_OR_RETURN(const std::set<std::string> names,
                      GroupingData(model.source(), options.integrated, options.outputs));
  for (const std::string& name : names) {
    if (model.data().arrays.contains(name)) continue;
    GP_ASSIGN_OR_RETURN(
        absent[name],
        Upload(*model.data().device, HostArray::FromIntegers({std::ssize(codes)}, codes).view()));
  }
  return absent;
}

bool LacksAnError(const Estimate& output) { return ToVector(*output.std_error).hasNaN(); }

}  // namespace

absl::StatusOr<Prediction> Predict(Model& model, const PredictOptions& options) {
  GP_ASSIGN_OR_RETURN(const double level, LevelOf(options.level));
  if (options.outputs.empty()) return Invalid("name the outputs to predict");
  if (model.parameters().empty()) return Invalid("a prediction needs a model with parameters");
  if (!model.integrated().empty()) return Invalid("the model of the new rows needs `fitted`");
  GP_ASSIGN_OR_RETURN(Vector point, NaturalPoint(model, options));
  const std::set<std::string> effects = GroupEffects(model.source(), options.integrated);
  if (options.population && effects.empty()) {
    return Invalid("there is no population to predict: the fit integrated no group effects out");
  }

  GP_ASSIGN_OR_RETURN(const DataArrays absent, AbsentGroups(model, options));
  GP_ASSIGN_OR_RETURN(Draft draft,
                      Draft::Create(model, model.source(), options.inputs,
                                    {.outputs = options.outputs}, Units::kNatural, absent));
  std::optional<Spread> spread;
  std::vector<std::string> unknown;
  if (!options.uncertainty.empty()) {
    GP_ASSIGN_OR_RETURN(spread, LoadSpread(options.uncertainty, draft.Parts(), unknown));
  }
  GP_ASSIGN_OR_RETURN(std::optional<NewGroups> new_groups,
                      NewGroups::Open(model, options.inputs, effects, options.population, draft));
  Prediction prediction = {.warnings = draft.Warnings()};
  GP_ASSIGN_OR_RETURN(
      const Quantities quantities,
      Quantities::Create(std::move(draft), {.parameters = false, .links = spread.has_value()}));
  GP_RETURN_IF_ERROR(
      options.result_bytes.Check(static_cast<double>(quantities.elements()) * sizeof(double),
                                 "bytes in the predictions (send fewer rows at a time)"));
  if (new_groups) GP_RETURN_IF_ERROR(new_groups->Extend(point, spread));

  GP_ASSIGN_OR_RETURN(prediction.outputs, EstimateAll(quantities, point, spread, {.level = level},
                                                      prediction.warnings));
  if (!unknown.empty() && std::ranges::any_of(prediction.outputs, LacksAnError)) {
    prediction.warnings.push_back(
        absl::StrCat("the fit did not keep the uncertainty of ", absl::StrJoin(unknown, ", "),
                     ", so the predictions that depend on it have no standard errors"));
  }
  return prediction;
}

}  // namespace gradport::inference
