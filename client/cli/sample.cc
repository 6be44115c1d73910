// gradport sample
#include "client/cli/sample.h"

#include <csignal>
#include <nlohmann/json.hpp>
#include <optional>

#include "client/cli/posterior.h"
#include "client/cli/progress_bar.h"
#include "client/cli/stan_csv.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// The first Ctrl-C only sets `interrupted`. The second ends the command, as usual.
void CatchOneInterrupt() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

absl::StatusOr<SampleResult> SampleUntilInterrupted(const Model& model,
                                                    const SampleRequest& request) {
  ProgressBar bar;
  bool catching = false;
  return model.Sample(request, [&](const SampleProgress& progress) {
    // Before that, the server may be compiling and silent, and there is nothing to keep.
    if (progress.finished > 0 && !std::exchange(catching, true)) CatchOneInterrupt();
    bar.Show(progress);
    return interrupted == 0;
  });
}

absl::StatusOr<Model> CompileNewRows(const Call& call, const Model& model, const Options& options) {
  GP_ASSIGN_OR_RETURN(Definition definition, NewRows(call, options));
  GP_ASSIGN_OR_RETURN(definition.fitted, model.Fitted());
  absl::StatusOr<Model> rows = call.client.Compile(definition);
  GP_RETURN_IF_ERROR(At(rows.status(), "--new-rows"));
  return rows;
}

}  // namespace

absl::StatusOr<SampleRequest> SampleRequestFor(const Call& call, const Options& options) {
  GP_ASSIGN_OR_RETURN(FitRequest given, FitRequestFor(call, options));
  using enum SampleRequest::Metric;
  return SampleRequest{.start = std::move(given.start),
                       .inputs = std::move(given.inputs),
                       .chains = options.chains,
                       .warmup = options.warmup,
                       .draws = options.draws,
                       .thin = options.thin,
                       .seed = options.seed,
                       .target_accept = options.target_accept,
                       .max_tree_depth = options.max_tree_depth,
                       .metric = options.low_rank ? kLowRank : kDiagonal,
                       .keep = options.keep,
                       .quantities = {given.outputs, options.log_likelihood, options.predictive},
                       .reports = std::move(given.reports)};
}

absl::StatusOr<Output> Sample(const Options& options) {
  const bool of_observations = options.log_likelihood || options.predictive;
  if (of_observations && options.out.empty()) {
    return Invalid("--log-likelihood and --predictive add to the CSV files, so they need --out");
  }
  if (!options.new_rows.empty() && !of_observations && options.outputs.empty()) {
    return Invalid("--new-rows needs --output, --predictive or --log-likelihood");
  }
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kSample));
  GP_ASSIGN_OR_RETURN(SampleRequest request, SampleRequestFor(call, options));
  GP_ASSIGN_OR_RETURN(const Model model, call.Compile());
  std::optional<Model> new_rows;
  if (!options.new_rows.empty()) {
    GP_ASSIGN_OR_RETURN(new_rows, CompileNewRows(call, model, options));
    request.quantities.new_rows = &*new_rows;
  }
  if (!options.out.empty()) GP_RETURN_IF_ERROR(MakeFolder(options.out));

  const absl::StatusOr<SampleResult> found = SampleUntilInterrupted(model, request);
  WarnAll(found.ok() ? found->summary.warnings : model.info().warnings);
  GP_RETURN_IF_ERROR(call.Blame(found.status()));
  WarnOfMissing(call.missing);

  ModelInfo names = model.info();
  if (new_rows) names.output_axes = new_rows->info().output_axes;
  Output output;
  if (options.json) {
    Json report = ReportPosterior(*found);
    if (call.formula) report["priors"] = call.formula->priors;
    report.update(ReportByFormula(found->summary, request.reports));
    report.update(Json{{"labels", call.labels}, {"columns", call.columns}});
    if (call.kept) report["dropped_rows"] = call.dropped_rows;
    output.text = FormatJson(report);
  } else {
    output.text = TabulatePosterior(*found, names, request.reports);
  }
  if (!found->complete) output.failure = "interrupted; these results are of the draws so far";
  if (options.out.empty()) return output;
  // The summary is still worth printing if the files cannot be written.
  const absl::Status saved = WriteStanCsv(*found, request, options.out);
  if (!saved.ok()) output.failure = std::string(saved.message());
  return output;
}

}  // namespace gradport::client
