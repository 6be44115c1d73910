// gradport batch, and gradport batch merge
#include <nlohmann/json.hpp>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "client/cli/bootstrap.h"
#include "client/cli/files/atomic_file.h"
#include "client/cli/files/npy.h"
#include "client/cli/job_steps.h"
#include "client/cli/result_checks.h"
#include "client/cli/shard.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

namespace fs = std::filesystem;

// Says whose results the folder holds. The first shard to start writes it.
constexpr const char* kBatchFile = "batch.json";
constexpr int kFormat = 1;

// What a killed process left of these results. Only one process writes a folder's.
void RemoveParts(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.extension() == ".part" && file.stem().stem().extension() == ".npy")
      fs::remove(file, ignored);
  }
}

absl::StatusOr<Json> ReadObject(const fs::path& path) {
  GP_RETURN_IF_ERROR(At(OpenBinary(path).status(), Printable(path.string())));
  Json object = Json::parse(ReadText(path).value_or(""), nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return absl::DataLossError(Printable(path.string()) + " is damaged");
  if (object.value("format", kFormat) > kFormat) {
    return Invalid(Printable(path.string()), " is from a newer release");
  }
  return object;
}

absl::StatusOr<Json> ReadBatchFile(const fs::path& out) {
  absl::StatusOr<Json> batch = ReadObject(out / kBatchFile);
  if (!absl::IsDataLoss(batch.status())) return batch;
  return absl::DataLossError(absl::StrCat(
      batch.status().message(), ". Remove it, and run any shard again. No finished work is lost"));
}

absl::Status Taken(const fs::path& out, absl::string_view by) {
  return absl::AlreadyExistsError(absl::StrCat(Printable(out.string()), " belongs to ", by,
                                               ". Choose another --out, or remove it"));
}

absl::Status Claim(const fs::path& out, const Job& job, int shards) {
  const Json ours = {{"format", kFormat}, {"fingerprint", job.fingerprint}, {"shards", shards}};
  if (!Exists(out / kBatchFile)) {
    const bool has_results =
        Exists(out / kJobFile) || std::ranges::any_of(job.results, [&](const std::string& name) {
          return Exists(out / (name + ".npy"));
        });
    if (has_results && !HoldsJob(out, "fingerprint", job.fingerprint))
      return Taken(out, "other results");
    const absl::Status first =
        AtomicFile(out / kBatchFile).Append(FormatJson(ours)).CommitAsFirst();
    if (!absl::IsAlreadyExists(first)) return first;
  }
  GP_ASSIGN_OR_RETURN(const Json theirs, ReadBatchFile(out));
  if (theirs.value("fingerprint", "") != job.fingerprint) return Taken(out, "other inputs");
  if (theirs.value("shards", 0) == shards) return absl::OkStatus();
  return Taken(out, absl::StrCat("a run in ", theirs.value("shards", 0), " shards"));
}

bool IsFinished(const fs::path& folder, const Job& job) {
  if (!HoldsJob(folder, "fingerprint", job.fingerprint)) return false;
  const absl::StatusOr<Json> report = ReadObject(folder / kJobFile);
  const absl::Status sound = report.ok() ? CheckResults(folder, *report) : report.status();
  if (!sound.ok()) Warn(absl::StrCat(sound.message(), ", so it is computed again"));
  return sound.ok();
}

// The name under which a later run finds this run's job, on a server that has others too.
absl::StatusOr<std::string> RequestId(const fs::path& state_dir) {
  const fs::path file = state_dir / "request-id";
  if (ReadText(file).value_or("").empty()) {
    std::random_device random;
    GP_RETURN_IF_ERROR(MakeFolder(state_dir));
    GP_RETURN_IF_ERROR(
        AtomicFile(file).Append(absl::StrCat("batch ", random(), "-", random())).Commit());
  }
  return ReadText(file);
}

// Sets `spent` once the job holds nothing that a later run could use.
absl::Status RunShard(const Options& options, Shard shard, bool& spent) {
  const fs::path folder = shard.FolderIn(options.out);
  GP_ASSIGN_OR_RETURN(const Call call, PrepareCall(options, Purpose::kFit));
  GP_ASSIGN_OR_RETURN(JobRequest request, JobRequestFor(call, options));
  GP_ASSIGN_OR_RETURN(request.request_id, RequestId(options.state_dir));
  request.retry = true;
  request.shard = shard.index;
  request.shards = shard.count;
  const Jobs jobs(call.client);
  const absl::StatusOr<Job> submitted = jobs.Submit(request);
  if (absl::IsAlreadyExists(submitted.status())) return Taken(options.out, "other inputs");
  GP_RETURN_IF_ERROR(call.Blame(submitted.status()));
  WarnOfMissing(call.missing);
  WarnAll(submitted->warnings);
  const absl::Cleanup tidy = [&] {
    if (spent) jobs.Delete(submitted->id).IgnoreError();
  };

  absl::Status claimed = Claim(options.out, *submitted, shard.count);
  spent = absl::IsAlreadyExists(claimed) || (claimed.ok() && IsFinished(folder, *submitted));
  if (!claimed.ok() || spent) return claimed;

  RemoveParts(folder);
  const absl::StatusOr<Job> job = Follow(jobs, submitted->id);
  if (!job.ok()) {
    // With nothing to keep, the folder is free for a corrected command.
    const absl::StatusOr<Job> failed = jobs.Get(submitted->id);
    std::error_code ignored;
    spent = shard.count == 1 && failed.ok() && failed->finished_items == 0 &&
            fs::remove(folder / kBatchFile, ignored);
    return job.status();
  }
  Json report = Report(*job);
  report["labels"] = call.labels;
  AddColumnNames(*job, report);
  if (options.level > 0) report["level"] = options.level;
  GP_RETURN_IF_ERROR(SaveResults(jobs, *job, report, folder));
  spent = true;
  return absl::OkStatus();
}

absl::StatusOr<Output> Summary(const fs::path& folder, const Options& options) {
  GP_ASSIGN_OR_RETURN(const Json report, ReadObject(folder / kJobFile));
  if (options.json) return Output{FormatJson(report)};
  const auto results = report.value("results", std::vector<std::string>());
  return Output{absl::StrCat(TabulateBootstrap(report), Printable(folder.string()), " has ",
                             report.value("items", int64_t{0}), " rows of ",
                             absl::StrJoin(results, ".npy, "), ".npy\n")};
}

absl::Status Join(const std::vector<fs::path>& folders, const std::vector<Json>& reports,
                  const std::string& file, const fs::path& out) {
  AtomicFile whole(out / file);
  for (size_t k = 0; k < folders.size(); ++k) {
    const std::string place = Printable((folders[k] / file).string());
    const absl::StatusOr<Array> part = ReadNpy(folders[k] / file);
    GP_RETURN_IF_ERROR(At(part.status(), place));
    Shape shape = part->shape();
    if (shape.empty()) return Invalid(place, " has no rows");
    shape[0] = reports[k].value("all_items", int64_t{0});
    whole.Append(k == 0 ? StartOfNpy(part->dtype(), shape) : "").Append(part->bytes());
  }
  return whole.Commit();
}

absl::StatusOr<Output> Run(const Options& options) {
  if (options.out.empty()) return Invalid("give --out DIR, the folder of the results");
  GP_ASSIGN_OR_RETURN(const Shard shard, ChooseShard(options.shard));
  const fs::path folder = shard.FolderIn(options.out);
  Options with_state = options;
  with_state.state_dir = folder / "state.gradport";
  const bool resumed = Exists(with_state.state_dir);

  for (const char* quota : {"GRADPORT_JOB_QUOTA", "GRADPORT_TENANT_JOB_QUOTA"}) {
    setenv(quota, "1000PB", 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet.
  }
  bool spent = false;
  absl::Status status = RunShard(with_state, shard, spent);
  if (absl::IsFailedPrecondition(status) && !options.server.empty()) {
    Warn(absl::StrCat(Printable(options.server), " keeps no jobs, so a private server runs this"));
    with_state.server.clear();
    status = RunShard(with_state, shard, spent);
  }
  // What an earlier run left goes only once the results are saved.
  const bool refused = spent || absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
                       absl::IsUnimplemented(status);
  if (status.ok() || (refused && !resumed)) {
    std::error_code ignored;
    fs::remove_all(with_state.state_dir, ignored);
    fs::remove(folder, ignored);  // Only if it is empty.
  }
  GP_RETURN_IF_ERROR(status);
  return Summary(folder, options);
}

absl::StatusOr<Output> Merge(const Options& options) {
  const fs::path out = options.out;
  GP_ASSIGN_OR_RETURN(const Json batch, ReadBatchFile(out));
  const int shards = std::max(batch.value("shards", 1), 1);
  std::vector<fs::path> folders;
  std::vector<Json> reports;
  std::vector<int> missing, damaged;
  absl::Status first_damage;
  for (int index = 0; index < shards; ++index) {
    const fs::path& folder = folders.emplace_back(Shard{index, shards}.FolderIn(out));
    if (!Exists(folder / kJobFile)) {
      missing.push_back(index);
      continue;
    }
    const absl::StatusOr<Json> report = ReadObject(folder / kJobFile);
    if (report.ok() && report->value("fingerprint", "") != batch.value("fingerprint", "")) {
      return Invalid(Printable(folder.string()), " belongs to other inputs");
    }
    const absl::Status sound = report.ok() ? CheckResults(folder, *report) : report.status();
    if (absl::IsDataLoss(sound)) {
      damaged.push_back(index);
      first_damage.Update(sound);
      continue;
    }
    if (!absl::IsUnknown(sound)) GP_RETURN_IF_ERROR(sound);
    if (!sound.ok()) Warn(absl::StrCat(sound.message(), ". Run that shard again to be sure"));
    reports.push_back(*report);
  }
  if (!missing.empty()) {
    return Invalid("of ", shards,
                   " shards, these have not finished: ", absl::StrJoin(missing, ","));
  }
  if (!damaged.empty()) {
    return absl::DataLossError(absl::StrCat(
        first_damage.message(), ". Run these shards again: ", absl::StrJoin(damaged, ",")));
  }

  RemoveParts(out);
  Json whole = reports[0];
  whole["items"] = whole["finished_items"] = whole["all_items"];
  for (const Json& report : absl::MakeConstSpan(reports).subspan(1)) {
    for (const Json& span : report.value("spans", Json::array())) whole["spans"].push_back(span);
    if (whole.at("failed_items") == 0) whole["first_failure"] = report.at("first_failure");
    whole["failed_items"] =
        whole.at("failed_items").get<int64_t>() + report.at("failed_items").get<int64_t>();
    if (!report.value("repeatable", true)) whole["repeatable"] = false;
  }
  for (const std::string& name : whole.value("results", std::vector<std::string>())) {
    GP_RETURN_IF_ERROR(Join(folders, reports, fs::path(name + ".npy").filename(), out));
  }
  GP_RETURN_IF_ERROR(SaveReport(whole, out));
  return Summary(out, options);
}

absl::StatusOr<Output> CatchingDamage(decltype(&Run) command, const Options& options) {
  try {
    return command(options);
  } catch (const Json::exception& error) {
    return Invalid("a .json file in ", Printable(options.out), " is damaged: ", error.what());
  }
}

}  // namespace

absl::StatusOr<Output> Batch(const Options& options) { return CatchingDamage(Run, options); }
absl::StatusOr<Output> MergeBatch(const Options& options) { return CatchingDamage(Merge, options); }

}  // namespace gradport::client
