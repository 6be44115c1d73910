// gradport predict
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/coefficients.h"
#include "client/cli/eval.h"
#include "client/cli/files/atomic_file.h"
#include "core/base/status.h"
#include "gradport/labels.h"

namespace gradport::client {
namespace {

// A fit's JSON has its model, so it may stand in the place of MODEL.
Options WithFitAmongInputs(Options options) {
  std::string& file = options.model_file;
  if (file.ends_with(".json") && ReadText(file).value_or("").starts_with('{'))
    options.inputs.push_back(std::exchange(file, ""));
  return options;
}

PredictRequest PredictRequestFor(const Call& call, const Options& options) {
  PredictRequest request = {.uncertainty = call.uncertainty,
                            .integrated = call.definition.integrate,
                            .outputs = call.request.outputs,
                            .level = options.level,
                            .population = options.population};
  for (const auto& [name, role] : call.model.names) {
    const auto given = call.request.inputs.find(name);
    if (given == call.request.inputs.end()) continue;
    (role == Role::kParam ? request.estimate : request.inputs).insert(*given);
  }
  return request;
}

// Without group effects, an evaluation serves any model on any server, and the errors are an extra.
absl::StatusOr<Prediction> PredictionOf(const Model& model, const Call& call,
                                        const Options& options, Reply& reply) {
  const PredictRequest request = PredictRequestFor(call, options);
  if (!request.integrated.empty() || request.population) return model.Predict(request);
  GP_ASSIGN_OR_RETURN(reply, model.Evaluate(call.request));
  Prediction plain = {.outputs = reply.outputs, .warnings = reply.warnings};
  if (!reply.failures.empty()) return Invalid(reply.failures[0].message);
  if (request.uncertainty.empty() || request.estimate.empty()) return plain;

  absl::StatusOr<Prediction> full = model.Predict(request);
  if (full.ok()) return full;
  plain.warnings.push_back(absl::StrCat("there are no standard errors: ", full.status().message()));
  return plain;
}

std::string CsvCell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

// A row for each of the outputs' first axis. A scalar repeats, and further axes become columns.
absl::Status WriteTable(const Prediction& prediction, const ModelInfo& model,
                        const std::vector<std::string>& outputs, const std::string& path) {
  std::optional<int64_t> rows;
  std::vector<std::pair<Estimated, int64_t>> arrays;  // With the columns of each.
  std::vector<std::string> header;
  const bool has_errors = !prediction.std_error.empty();
  for (const std::string& name : outputs) {
    const Array& output = prediction.outputs.at(name);
    GP_RETURN_IF_ERROR(At(output.As(DType::kFloat64).status(), "--out takes real numbers"));
    Shape shape = output.shape();
    if (!shape.empty() && shape[0] != rows.value_or(shape[0])) {
      return Invalid("the outputs have ", *rows, " and ", shape[0],
                     " rows, so they make no table. ", "Choose some with --output");
    }
    if (!shape.empty()) rows = shape[0];
    if (!shape.empty()) shape.erase(shape.begin());
    ModelInfo row;
    if (const ModelInfo::Parameter* known = FindArray(model, name); known && !known->axes.empty())
      row.output_axes = {
          {.name = name, .shape = shape, .axes = {known->axes.begin() + 1, known->axes.end()}}};
    int64_t columns = 1;
    for (const int64_t size : shape) columns *= size;
    arrays.emplace_back(Estimated::OfOutput(prediction, name), columns);
    for (int64_t k = 0; k < columns; ++k) {
      for (const char* suffix : {"", "_std_error", "_lower", "_upper"}) {
        if (has_errors || *suffix == '\0')
          header.push_back(CsvCell(LabelledName(row, name, shape, k) + suffix));
      }
    }
  }

  AtomicFile file(path);
  file.Append(absl::StrJoin(header, ",")).Append("\n");
  const auto format = [](std::string* line, double number) {
    absl::StrAppend(line, std::isnan(number) ? "NA" : absl::StrFormat("%.17g", number));
  };
  for (int64_t row = 0; row < rows.value_or(1); ++row) {
    std::vector<double> numbers;
    for (const auto& [array, columns] : arrays) {
      for (int64_t k = 0; k < columns; ++k) {
        const Coefficient at = array.At(array.shape().empty() ? 0 : row * columns + k, "");
        numbers.push_back(at.estimate);
        if (has_errors) numbers.insert(numbers.end(), {at.std_error, at.lower, at.upper});
      }
    }
    file.Append(absl::StrJoin(numbers, ",", format)).Append("\n");
  }
  return file.Commit();
}

std::string TabulatePrediction(const Prediction& prediction, const ModelInfo& model,
                               const std::vector<std::string>& outputs, double level) {
  using enum NumberTable::Column;
  constexpr int64_t kMaxPredictedRows = 30;
  NumberTable table({""}, {kEstimate, kStdError, kLower, kUpper}, level, "prediction");
  for (const std::string& name : outputs) {
    if (name != outputs[0]) table.AddGap();
    table.Add(model, name, Estimated::OfOutput(prediction, name), kMaxPredictedRows);
  }
  return absl::StrCat(table.Format(), "\n", FormatTable({{"device", model.device}}));
}

}  // namespace

absl::StatusOr<Output> Predict(const Options& given) {
  const Options options = WithFitAmongInputs(given);
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kPredict));
  GP_ASSIGN_OR_RETURN(const Model model, call.Compile());
  Reply reply = {.device = model.info().device};
  absl::StatusOr<Prediction> prediction = PredictionOf(model, call, options, reply);
  GP_RETURN_IF_ERROR(call.Blame(prediction.status()));
  WarnAll(prediction->warnings);
  WarnOfMissing(call.missing);
  for (NamedArrays* arrays :
       {&prediction->outputs, &prediction->std_error, &prediction->lower, &prediction->upper}) {
    for (auto& [name, array] : *arrays) array = call.InPlace(model.info(), name, array);
  }

  const std::vector<std::string>& outputs = call.request.outputs;
  const double level = options.level > 0 ? options.level : 0.95;
  if (!options.out.empty()) {
    GP_RETURN_IF_ERROR(WriteTable(*prediction, model.info(), outputs, options.out));
    if (!options.json) return Output{};
  }
  if (!options.json && !prediction->std_error.empty())
    return Output{TabulatePrediction(*prediction, model.info(), outputs, level)};

  reply.outputs = prediction->outputs;
  reply.warnings = prediction->warnings;
  Json report = ReportEvaluation(reply, call);
  if (!options.json) return Output{TabulateEvaluation(report)};
  if (!call.definition.integrate.empty()) report.erase("repeatable");  // Predict does not say.
  if (!prediction->std_error.empty()) {
    report["output_std_error"] = ToJson(prediction->std_error);
    report["output_lower"] = ToJson(prediction->lower);
    report["output_upper"] = ToJson(prediction->upper);
    report["level"] = level;
  }
  return Output{FormatJson(report)};
}

}  // namespace gradport::client
