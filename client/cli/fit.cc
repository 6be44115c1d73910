// gradport fit
#include <array>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/call.h"
#include "client/cli/coefficients.h"
#include "client/cli/formula_results.h"
#include "client/cli/print.h"
#include "core/base/status.h"
#include "gradport/labels.h"

namespace gradport::client {
namespace {

// Numbers about integrated parameters that the JSON keeps, for the errors of later predictions.
constexpr int64_t kMaxUncertaintySize = 2'000'000;

// A line for each change of method, and then one a second, on standard error.
class ProgressPrinter {
 public:
  bool operator()(const FitProgress& progress) {
    if (progress.method == last_.method && progress.seconds < last_.seconds + 1) return true;
    std::cerr << absl::StrFormat("%6.1f s  %-6s  iteration %-5d target %.10g\n", progress.seconds,
                                 progress.method, progress.iteration, progress.value);
    last_ = progress;
    return true;
  }

 private:
  FitProgress last_;
};

// NaN where the fit has none, so that scripts find the same shapes whatever the outcome.
Json OrNan(const NamedArrays& values, NamedArrays errors) {
  for (const auto& [name, value] : values) {
    if (errors.contains(name)) continue;
    errors[name] = Array::Copy<double>(std::vector<double>(value.size(), NAN), value.shape());
  }
  return ToJson(errors);
}

const char* KindOfErrors(const Options& options) {
  return !options.cluster.empty() ? "cluster" : options.robust ? "robust" : "model";
}

Json Report(const FitResult& fit, const ModelInfo& model, const Call& call,
            const Options& options) {
  constexpr std::array kOutcomes = {"unknown",  "converged", "diverged",
                                    "singular", "stalled",   "iteration_limit"};
  const auto outcome = static_cast<size_t>(fit.outcome);
  std::vector<std::string> names;
  std::vector<std::string> labelled;
  for (const std::string& name : fit.parameters) {
    const Array& estimate = fit.estimate.at(name);
    for (int64_t k = 0; k < estimate.size(); ++k) {
      names.push_back(LabelledName({}, name, estimate.shape(), k));
      labelled.push_back(LabelledName(model, name, estimate.shape(), k));
    }
  }
  Json report = {{"converged", fit.converged},
                 {"outcome", kOutcomes.at(outcome < kOutcomes.size() ? outcome : 0)},
                 {"message", fit.message},
                 {"warnings", fit.warnings},
                 {"value", fit.value},
                 {"rows", fit.rows},
                 {"aic", ToJson(fit.aic)},
                 {"bic", ToJson(fit.bic)}};
  // A member that is added to a full object copies all the others.
  report.get_ref<Json::object_t&>().reserve(64);
  if (call.formula) {
    AddFormulaResults(fit, *call.formula, report);
    report["aliased"] = call.formula->aliased;
  }
  report["estimate"] = ToJson(fit.estimate);
  report["std_error"] = OrNan(fit.estimate, fit.std_error);
  report["lower"] = OrNan(fit.estimate, fit.lower);
  report["upper"] = OrNan(fit.estimate, fit.upper);
  report["p_value"] = OrNan(fit.estimate, fit.p_value);
  report["names"] = names;
  report["labelled_names"] = labelled;
  report["covariance"] = fit.covariance.given() ? ToJson(fit.covariance) : Json();
  report["outputs"] = ToJson(fit.outputs);
  report["output_std_error"] = OrNan(fit.outputs, fit.output_std_error);
  report["output_lower"] = OrNan(fit.outputs, fit.output_lower);
  report["output_upper"] = OrNan(fit.outputs, fit.output_upper);
  report["output_p_value"] = OrNan(fit.outputs, fit.output_p_value);
  report["level"] = fit.level;
  report["errors"] = KindOfErrors(options);
  report["iterations"] = fit.iterations;
  report["evaluations"] = fit.evaluations;
  report.update(RecordOf(call));
  report["uncertainty"] = ToJson(fit.uncertainty);
  report["device"] = fit.device;
  return report;
}

TextRows Facts(const FitResult& fit, const Call& call, const Options& options) {
  const char* target = !call.formula  ? "target"
                       : options.reml ? "REML log likelihood"
                                      : "log likelihood";
  TextRows facts = {{target, absl::StrFormat("%.10g", fit.value)}};
  if (fit.rows > 0 && !std::isnan(fit.aic))
    facts.push_back({"AIC, BIC", absl::StrFormat("%.2f, %.2f", fit.aic, fit.bic)});
  if (fit.rows > 0) facts.push_back({"rows", absl::StrCat(fit.rows)});
  if (fit.rows > 0 && call.dropped_rows > 0)
    absl::StrAppend(&facts.back()[1], ", and ", call.dropped_rows, " dropped for a missing value");
  if (call.formula && !call.formula->aliased.empty())
    facts.push_back({"aliased", ListNames(call.formula->aliased)});
  if (!options.cluster.empty()) {
    facts.push_back({"errors", "robust, in clusters of " + options.cluster});
  } else if (options.robust) {
    facts.push_back({"errors", "robust"});
  }
  facts.push_back(
      {"outcome", absl::StrCat(fit.converged ? "converged in " : "NOT CONVERGED after ",
                               fit.iterations, " iterations (", fit.evaluations, " evaluations)")});
  facts.push_back({"device", fit.device});
  return facts;
}

std::string Tabulate(const FitResult& fit, const ModelInfo& model, const Call& call,
                     const Options& options) {
  const bool needs_likelihood = options.minimize && !options.robust && options.cluster.empty();
  return absl::StrCat(call.formula ? TabulateFormula(fit, model, *call.formula, options.outputs)
                                   : TabulateEstimates(fit, model, call),
                      "\n", FormatTable(Facts(fit, call, options)),
                      needs_likelihood && fit.covariance.given()
                          ? "The standard errors hold if the target is a negative log likelihood.\n"
                          : "");
}

}  // namespace

absl::StatusOr<Output> Fit(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kFit));
  GP_ASSIGN_OR_RETURN(FitRequest request, FitRequestFor(call, options));
  if (options.json) request.max_uncertainty_size = kMaxUncertaintySize;
  GP_ASSIGN_OR_RETURN(const Model model, call.Compile());
  const absl::StatusOr<FitResult> fit = model.Fit(request, ProgressPrinter());
  WarnAll(fit.ok() ? fit->warnings : model.info().warnings);
  GP_RETURN_IF_ERROR(call.Blame(fit.status()));
  WarnOfMissing(call.missing);

  const std::string failure = fit->converged ? "" : "the fit did not converge: " + fit->message;
  if (!options.json) {
    std::cerr << '\n';
    return Output{Tabulate(*fit, model.info(), call, options), failure};
  }
  GP_ASSIGN_OR_RETURN(const NamedArrays fitted, model.Fitted());
  Json report = Report(*fit, model.info(), call, options);
  report["fitted"] = ToJson(fitted);
  return Output{FormatJson(report), failure};
}

}  // namespace gradport::client
