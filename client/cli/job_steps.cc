#include "client/cli/job_steps.h"

#include <array>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/bootstrap.h"
#include "client/cli/files/atomic_file.h"
#include "client/cli/files/inputs.h"
#include "client/cli/files/npy.h"
#include "client/cli/formula_results.h"
#include "client/cli/posterior.h"
#include "client/cli/result_checks.h"
#include "client/cli/sample.h"
#include "core/base/status.h"
#include "gradport/labels.h"

namespace gradport::client {
namespace {

absl::StatusOr<Array> ReadRows(const std::string& name, const std::string& file,
                               const Options& options) {
  const InputOptions how = {.numbered_header = options.numbered_header};
  GP_ASSIGN_OR_RETURN(const Contents contents,
                      ReadInputs({name + "=" + file}, {name}, {name}, how));
  WarnAll(contents.warnings);
  if (!contents.missing.empty()) return Invalid(contents.missing[0]);
  if (!contents.labels.empty()) return Invalid(Printable(file), ": the ", name, " must be numbers");
  // A header that only numbers the columns suggests no other order.
  if (!contents.columns.empty() && contents.columns.at(name)[0] != "0") {
    Warn(absl::StrCat(Printable(file), ": the header is ignored. A row is the flat vector: ",
                      "unconstrained, and in the order of declaration"));
  }
  return contents.arrays.at(name);
}

// As `gradport sample --json` gives it, but for what only that call knows.
absl::StatusOr<Json> SummaryOfDraws(const Jobs& jobs, const Job& job) {
  SampleResult found = {.complete = job.finished_items == job.items};
  GP_ASSIGN_OR_RETURN(found.summary, jobs.Summarize(job.id));
  GP_ASSIGN_OR_RETURN(const Array lp, jobs.Fetch(job.id, "lp"));
  found.draws.stats["lp"] =
      Array::Copy(lp.elements<double>(), {lp.shape()[1], lp.shape()[0]}, Order::kColumnMajor);
  Json summary = ReportPosterior(found);
  if (!job.reports.empty()) summary.update(ReportByFormula(found.summary, job.reports));
  for (const char* key : {"gradients", "seconds", "device"}) summary.erase(key);
  return summary;
}

std::vector<std::string> ResultColumns(const std::vector<ModelInfo::Parameter>& arrays,
                                       const std::vector<FormulaReply::Report>& reports) {
  const ModelInfo model = {.parameters = arrays};
  std::vector<std::string> names;
  for (const ModelInfo::Parameter& array : arrays) {
    const auto report = std::ranges::find(reports, array.name, &FormulaReply::Report::array);
    const int64_t size =
        std::accumulate(array.shape.begin(), array.shape.end(), int64_t{1}, std::multiplies());
    for (int64_t k = 0; k < size; ++k) {
      const std::string name = report == reports.end() ? "" : ReportedName(*report, k);
      names.push_back(name.empty() ? LabelledName(model, array.name, array.shape, k) : name);
    }
  }
  return names;
}

}  // namespace

absl::StatusOr<JobRequest> JobRequestFor(const Call& call, const Options& options) {
  GP_ASSIGN_OR_RETURN(const FitRequest fit, FitRequestFor(call, options));
  JobRequest request = {.definition = call.definition,
                        .request_id = options.request_id,
                        .chunk_size = options.chunk_size};
  if (options.sample) {
    GP_ASSIGN_OR_RETURN(request.kind, SampleRequestFor(call, options));
    return request;
  }
  if (!fit.start.empty() && (!options.points.empty() || !options.starts.empty())) {
    Warn(absl::StrCat("the value given for ", Quoted(fit.start.begin()->first), " is not used"));
  }
  if (!options.points.empty()) {
    GP_ASSIGN_OR_RETURN(const Array points, ReadRows("points", options.points, options));
    request.kind = Evaluations{points, options.log_jacobian, fit.inputs};
    return request;
  }
  if (!options.fit && options.starts.empty() &&
      options.random_starts + options.bootstraps + options.folds == 0) {
    return Invalid(
        "give one of --points, --fit, --starts, --random-starts, --bootstraps and --folds, "
        "or --sample");
  }
  Fits& fits = request.kind.emplace<Fits>();
  fits = {fit, {}, options.random_starts, options.bootstraps, options.folds, options.weights};
  if (!options.starts.empty()) {
    GP_ASSIGN_OR_RETURN(fits.starts, ReadRows("starts", options.starts, options));
  }
  return request;
}

absl::StatusOr<Job> Follow(const Jobs& jobs, const std::string& id) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = Clock::now();
  double next_seconds = 0;
  const auto show = [&](const Job& job) {
    const double seconds = std::chrono::duration<double>(Clock::now() - began).count();
    if (seconds < next_seconds && job.state == Job::State::kRunning) return;
    next_seconds = 1 + 1.05 * seconds;  // A scheduler's log stays short.
    std::cerr << absl::StrFormat("%8.1f s  %-9s  %d of %d  %s\n", seconds, StateName(job.state),
                                 job.finished_items, job.items, Printable(job.message));
  };
  GP_ASSIGN_OR_RETURN(Job job, jobs.Watch(id, show));
  if (job.state == Job::State::kSucceeded) return job;
  return absl::AbortedError(job.state == Job::State::kFailed ? "the job failed: " + job.message
                                                             : "the job was cancelled");
}

absl::Status SaveResults(const Jobs& jobs, const Job& job, Json& report,
                         const std::filesystem::path& folder) {
  GP_RETURN_IF_ERROR(MakeFolder(folder));
  for (const std::string& name : job.results) {
    GP_ASSIGN_OR_RETURN(const Array array, jobs.Fetch(job.id, name));
    // A running job may have gone on since.
    Shape shape = array.shape();
    const size_t row_bytes = array.bytes().size() / std::max<int64_t>(shape[0], 1);
    shape[0] = job.finished_items;
    GP_RETURN_IF_ERROR(AtomicFile(folder / std::filesystem::path(name + ".npy").filename())
                           .Append(StartOfNpy(array.dtype(), shape))
                           .Append(array.bytes().substr(0, shape[0] * row_bytes))
                           .Commit());
  }
  if (job.kind == "sample") {
    GP_ASSIGN_OR_RETURN(report["posterior"], SummaryOfDraws(jobs, job));
  }
  return SaveReport(report, folder);
}

absl::Status SaveReport(Json& report, const std::filesystem::path& folder) {
  GP_RETURN_IF_ERROR(AddBootstrapSummary(folder, report));
  WarnOfFlaws(report);
  GP_RETURN_IF_ERROR(AddChecksums(folder, report));
  return AtomicFile(folder / kJobFile).Append(FormatJson(report)).Commit();
}

bool HoldsJob(const std::filesystem::path& folder, const std::string& field,
              const std::string& value) {
  const Json report = Json::parse(ReadText(folder / kJobFile).value_or(""), nullptr, false);
  return report.contains(field) && report[field] == value;
}

std::string StateName(Job::State state) {
  constexpr std::array kNames = {"unknown",   "queued", "running",
                                 "succeeded", "failed", "cancelled"};
  return kNames.at(state <= Job::State::kCancelled ? static_cast<size_t>(state) : 0);
}

Json Report(const Job& job) {
  const auto shapes = [](const std::vector<ModelInfo::Parameter>& arrays) {
    Json by_name = Json::object();
    for (const auto& array : arrays) by_name[array.name] = array.shape;
    return by_name;
  };
  Json spans = Json::array();
  for (const auto& [first_item, items, device, driver, version, compute_units] : job.spans) {
    spans.push_back({{"first_item", first_item},
                     {"items", items},
                     {"device", device},
                     {"driver", driver},
                     {"version", version},
                     {"compute_units", compute_units}});
  }
  return {{"id", job.id},
          {"request_id", job.request_id},
          {"kind", job.kind},
          {"state", StateName(job.state)},
          {"message", job.message},
          {"fingerprint", job.fingerprint},
          {"submitted_unix_seconds", job.submitted_unix_seconds},
          {"all_items", job.all_items},
          {"chunk_size", job.chunk_size},
          {"first_item", job.first_item},
          {"items", job.items},
          {"finished_items", job.finished_items},
          {"results", job.results},
          {"parameters", shapes(job.parameters)},
          {"outputs", shapes(job.outputs)},
          {"observations", shapes(job.observations)},
          {"spans", spans},
          {"repeatable", job.repeatable},
          {"failed_items", job.failed_items},
          {"first_failure", job.first_failure}};
}

void AddColumnNames(const Job& job, Json& report) {
  if (job.kind == "evaluate") return;
  report["names"] = ResultColumns(job.parameters, job.reports);
  if (!job.outputs.empty()) report["output_names"] = ResultColumns(job.outputs, job.reports);
}

void WarnOfFlaws(const Json& report) {
  if (const auto failed = report.value("failed_items", int64_t{0}); failed > 0) {
    Warn(absl::StrCat(failed,
                      report.at("kind") == "evaluate" ? " points failed" : " fits did not converge",
                      ". The first is ", report.value("first_failure", "")));
  }
  for (const Json& warning : report.value("/posterior/warnings"_json_pointer, Json::array())) {
    Warn(warning.get<std::string>());
  }
  Names sources;
  for (const Json& span : report.at("spans")) {
    std::string device = span.value("device", "");
    if (const int units = span.value("compute_units", 0); units > 0) {
      absl::StrAppend(&device, " with ", units, " compute units");
    }
    sources.insert(Printable(absl::StrCat(device, " (driver ", span.value("driver", ""),
                                          ", gradport ", span.value("version", ""), ")")));
  }
  if (sources.size() > 1) {
    Warn(absl::StrCat("the results come from a mix of ", absl::StrJoin(sources, " and "),
                      ", so their last bits may differ from one run's"));
  }
  if (!report.value("repeatable", true)) Warn("the model uses atomics, so last bits vary by run");
}

}  // namespace gradport::client
