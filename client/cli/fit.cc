// gradport fit
#include <array>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/call.h"
#include "client/cli/coefficients.h"
#include "client/cli/print.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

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
Json ErrorsOf(const NamedArrays& values, NamedArrays errors) {
  for (const auto& [name, value] : values) {
    if (errors.contains(name)) continue;
    errors[name] = Array::Copy<double>(std::vector<double>(value.size(), NAN), value.shape());
  }
  return ToJson(errors);
}

Json Report(const FitResult& fit, const NamedArrays& fitted, const Call& call) {
  constexpr std::array kOutcomes = {"unknown",  "converged", "diverged",
                                    "singular", "stalled",   "iteration_limit"};
  const auto outcome = static_cast<size_t>(fit.outcome);
  std::vector<std::string> names;
  for (const std::string& name : fit.parameters) {
    const Array& estimate = fit.estimate.at(name);
    for (int64_t k = 0; k < estimate.size(); ++k) {
      names.push_back(ElementName(name, estimate.shape(), k));
    }
  }
  return {{"converged", fit.converged},
          {"outcome", kOutcomes.at(outcome < kOutcomes.size() ? outcome : 0)},
          {"message", fit.message},
          {"warnings", fit.warnings},
          {"value", fit.value},
          {"estimate", ToJson(fit.estimate)},
          {"std_error", ErrorsOf(fit.estimate, fit.std_error)},
          {"names", names},
          {"covariance", fit.covariance.given() ? ToJson(fit.covariance) : Json()},
          {"outputs", ToJson(fit.outputs)},
          {"output_std_error", ErrorsOf(fit.outputs, fit.output_std_error)},
          {"iterations", fit.iterations},
          {"evaluations", fit.evaluations},
          {"labels", call.labels},
          {"columns", call.columns},
          {"fitted", ToJson(fitted)},
          {"device", fit.device}};
}

std::string Tabulate(const FitResult& fit, const Model& model, const Call& call, bool minimize) {
  const std::string effort =
      absl::StrCat(" ", fit.iterations, " iterations (", fit.evaluations, " evaluations)");
  return absl::StrCat(
      TabulateEstimates(fit, model.info(), call), "\n",
      FormatTable({{"target", absl::StrFormat("%.10g", fit.value)},
                   {"outcome", (fit.converged ? "converged in" : "NOT CONVERGED after") + effort},
                   {"device", fit.device}}),
      minimize && fit.covariance.given()
          ? "The standard errors hold if the target is a negative log likelihood.\n"
          : "");
}

}  // namespace

absl::StatusOr<Output> Fit(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kFit));
  GP_ASSIGN_OR_RETURN(const FitRequest request, FitRequestFor(call, options));
  const absl::StatusOr<Model> model = call.client.Compile(call.definition);
  GP_RETURN_IF_ERROR(call.Blame(model.status()));
  const absl::StatusOr<FitResult> fit = model->Fit(request, ProgressPrinter());
  for (const std::string& warning : fit.ok() ? fit->warnings : model->info().warnings)
    Warn(warning);
  GP_RETURN_IF_ERROR(call.Blame(fit.status()));
  call.WarnOfMissing();

  const std::string failure = fit->converged ? "" : "the fit did not converge: " + fit->message;
  if (!options.json) {
    std::cerr << '\n';
    return Output{Tabulate(*fit, *model, call, options.minimize), failure};
  }
  GP_ASSIGN_OR_RETURN(const NamedArrays fitted, model->Fitted());
  return Output{FormatJson(Report(*fit, fitted, call)), failure};
}

}  // namespace gradport::client
