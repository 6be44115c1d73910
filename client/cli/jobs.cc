// gradport jobs
#include <nlohmann/json.hpp>

#include "absl/time/time.h"
#include "client/cli/bootstrap.h"
#include "client/cli/job_steps.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

absl::Status RequireServer(const Options& options) {
  if (!options.server.empty()) return absl::OkStatus();
  return Invalid("jobs need a running server: give --server, or run one here with gradport batch");
}

absl::StatusOr<Jobs> ConnectToJobs(const Options& options) {
  GP_RETURN_IF_ERROR(RequireServer(options));
  GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(options.server));
  return Jobs(client);
}

std::string Tabulate(const std::vector<Job>& jobs) {
  TextRows rows = {{"id", "kind", "state", "finished", "submitted (UTC)", ""}};
  for (const Job& job : jobs) {
    const absl::Time submitted = absl::FromUnixSeconds(job.submitted_unix_seconds);
    rows.push_back({job.id, job.kind, StateName(job.state),
                    absl::StrCat(job.finished_items, " of ", job.items),
                    absl::FormatTime("%F %R", submitted, absl::UTCTimeZone()),
                    Printable(job.message)});
  }
  return FormatTable(rows);
}

absl::StatusOr<Output> Show(const absl::StatusOr<Job>& job, const Options& options) {
  GP_RETURN_IF_ERROR(job.status());
  WarnOfFlaws(Report(*job));
  return Output{options.json ? FormatJson(Report(*job)) : Tabulate({*job})};
}

}  // namespace

absl::StatusOr<Output> SubmitJob(const Options& options) {
  GP_RETURN_IF_ERROR(RequireServer(options));
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kFit));
  GP_ASSIGN_OR_RETURN(const JobRequest request, JobRequestFor(call, options));
  const absl::StatusOr<Job> job = Jobs(call.client).Submit(request);
  GP_RETURN_IF_ERROR(call.Blame(job.status()));
  WarnOfMissing(call.missing);
  WarnAll(job->warnings);
  return Output{options.json ? FormatJson(Report(*job)) : job->id + "\n"};
}

absl::StatusOr<Output> GetJob(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  return Show(jobs.Get(options.job), options);
}

absl::StatusOr<Output> ListJobs(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  std::vector<Job> all;
  JobPage page;
  do {
    GP_ASSIGN_OR_RETURN(page, jobs.List(page.next_page_token));
    all.insert(all.end(), page.jobs.begin(), page.jobs.end());
  } while (!page.next_page_token.empty());
  if (!options.json) {
    return Output{absl::StrCat(Tabulate(all), "\nThey hold ", FormatBytes(page.disk_bytes), " of ",
                               FormatBytes(page.quota_bytes), ".\n")};
  }
  Json reports = Json::array();
  for (const Job& job : all) reports.push_back(Report(job));
  return Output{FormatJson(
      {{"jobs", reports}, {"disk_bytes", page.disk_bytes}, {"quota_bytes", page.quota_bytes}})};
}

absl::StatusOr<Output> WatchJob(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  return Show(Follow(jobs, options.job), options);
}

absl::StatusOr<Output> FetchJob(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  GP_ASSIGN_OR_RETURN(const Job job, jobs.Get(options.job));
  const std::filesystem::path out = options.out;
  if ((Exists(out / kJobFile) || Exists(out / "values.npy")) && !HoldsJob(out, "id", job.id)) {
    return Invalid(Printable(options.out),
                   " has other results. Choose another --out, or remove it");
  }
  Json report = Report(job);
  AddColumnNames(job, report);
  if (options.level > 0) report["level"] = options.level;
  GP_RETURN_IF_ERROR(SaveResults(jobs, job, report, options.out));
  if (job.finished_items < job.items) {
    Warn(absl::StrCat("only ", job.finished_items, " of ", job.items, " rows are finished"));
  }
  return Output{options.json ? FormatJson(report) : TabulateBootstrap(report) + Tabulate({job})};
}

absl::StatusOr<Output> CancelJob(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  return Show(jobs.Cancel(options.job), options);
}

absl::StatusOr<Output> DeleteJob(const Options& options) {
  GP_ASSIGN_OR_RETURN(const Jobs jobs, ConnectToJobs(options));
  GP_RETURN_IF_ERROR(jobs.Delete(options.job));
  return Output{options.json ? "{}\n" : ""};
}

}  // namespace gradport::client
