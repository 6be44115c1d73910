#include "server/jobs/folder.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/jobs/disk.h"
#include "server/jobs/fingerprint.h"
#include "server/jobs/work.h"
#include "server/wire/array.h"

namespace gradport::jobs {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<File> Lock(const fs::path& folder) {
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  auto lock = std::make_unique<File>(folder / "lock", O_RDWR | O_CREAT);
  // A server that is on its way out takes up to two seconds.
  for (int tries = 30; !lock->TryLock(); --tries) {
    if (tries == 0) throw std::runtime_error("another server is using it");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return lock;
}

// Starts afresh if the database is damaged, and keeps the old one.
Records OpenRecords(const fs::path& folder, SetAside& set_aside) {
  const std::string name = "records.sqlite";
  try {
    return Records(folder / name);
  } catch (const std::runtime_error& error) {
    if (!IsLoss(error)) throw;
  }
  for (const char* suffix : {"", "-wal", "-journal"}) set_aside.Take(name + suffix);
  return Records(folder / name);
}

// Those that go on file. A graph's literals and fitted facts stay in the request.
std::vector<std::pair<std::string, v1::Array*>> ArraysOf(v1::JobRequest& request) {
  std::vector<std::pair<std::string, v1::Array*>> arrays;
  const auto add_all = [&](absl::string_view role, auto* named) {
    for (auto& [name, array] : *named)
      arrays.emplace_back(absl::StrCat(role, " `", name, "`"), &array);
  };
  for (auto& [name, array] : *request.mutable_definition()->mutable_data()) {
    const std::string what = absl::StrCat("data `", name, "`");
    if (array.has_csr()) {
      arrays.emplace_back(what + ": row_starts", array.mutable_csr()->mutable_row_starts());
      arrays.emplace_back(what + ": columns", array.mutable_csr()->mutable_columns());
      arrays.emplace_back(what + ": values", array.mutable_csr()->mutable_values());
    } else {
      arrays.emplace_back(what, &array);
    }
  }
  if (request.has_evaluations()) {
    arrays.emplace_back("points", request.mutable_evaluations()->mutable_points());
    add_all("input", request.mutable_evaluations()->mutable_inputs());
  } else if (request.has_fits()) {
    v1::JobRequest::Fits& fits = *request.mutable_fits();
    if (fits.has_starts()) arrays.emplace_back("starts", fits.mutable_starts());
    if (fits.options().has_clusters())
      arrays.emplace_back("clusters", fits.mutable_options()->mutable_clusters());
    add_all("start", fits.mutable_options()->mutable_start());
    add_all("input", fits.mutable_options()->mutable_inputs());
  } else if (request.has_sample()) {
    v1::SampleRequest& sample = *request.mutable_sample();
    if (sample.has_chain_starts())
      arrays.emplace_back("chain_starts", sample.mutable_chain_starts());
    add_all("start", sample.mutable_start());
    add_all("input", sample.mutable_inputs());
  }
  return arrays;
}

absl::Status CheckNumbers(const v1::JobRequest& request) {
  if (request.request_id().size() > 200) return Invalid("a request_id has at most 200 bytes");
  if (request.chunk_size() < 0) return Invalid("chunk_size must not be negative");
  if (request.shards() < 0 || request.shard() < 0 ||
      request.shard() >= std::max(request.shards(), 1)) {
    return Invalid("there is no shard ", request.shard(), " of ", request.shards(),
                   "; they count from 0");
  }
  return absl::OkStatus();
}

// Shards take whole chunks, as evenly as they can.
void SetShare(const v1::JobRequest& request, v1::Job& job) {
  const int64_t chunks = CeilDiv(job.all_items(), job.chunk_size());
  const int64_t shards = std::max(request.shards(), 1);
  const auto first_of = [&](int64_t shard) {
    const int64_t chunk = chunks / shards * shard + std::min(shard, chunks % shards);
    return std::min(chunk * job.chunk_size(), job.all_items());
  };
  job.set_first_item(first_of(request.shard()));
  job.set_items(first_of(request.shard() + 1) - job.first_item());
}

absl::Status NoSuchJob(const std::string& id, absl::string_view remark = "") {
  return absl::NotFoundError(absl::StrCat("no job has the id '", id, "'", remark));
}

}  // namespace

// Its subfolder keeps it away from whatever else the state folder holds.
Folder::Folder(const fs::path& path)
    : path_(path / "gradport-jobs"),
      lock_(Lock(path_)),
      set_aside_(path_),
      records_(OpenRecords(path_, set_aside_)),
      ballast_(path_ / "ballast"),
      arrays_(path_ / "arrays") {
  fs::create_directory(path_ / "results");
  SyncFolder(path_);
  SyncFolder(path);
  ballast_.SpendIfNeeded([&] { records_.AddLaterTables(); });
  for (const std::string& tenant : records_.TenantsWithScraps()) Sweep(tenant);
  ballast_.SpendIfNeeded([&] {
    set_aside_.Reconcile(records_.Paths());
    records_.CheckOlderJobs(
        [&](const v1::Job& job) { Results(path_ / ResultsPath(job.id()), job).AddChecksums(); });
  });
  ballast_.Fill();
}

absl::StatusOr<std::unique_lock<std::timed_mutex>> Folder::TakeTurn(const Tenant& tenant) {
  std::unique_lock lock(mutex_);
  std::timed_mutex& turn = intakes_[tenant.name].turn;
  lock.unlock();
  return LockUnlessInterrupted(turn);
}

absl::StatusOr<v1::Job> Folder::Submit(Tenant& tenant, const v1::JobRequest& request) {
  GP_RETURN_IF_ERROR(CheckNumbers(request));
  GP_ASSIGN_OR_RETURN(const auto turn, TakeTurn(tenant));
  const absl::Cleanup sweep = [&] { Sweep(tenant.name); };
  return Add(tenant, request);
}

absl::StatusOr<v1::Job> Folder::Add(Tenant& tenant, const v1::JobRequest& request) {
  v1::JobRequest stored = request;
  stored.clear_retry();
  Scratch scratch;
  std::forward_list<v1::Array> given;  // What the views in `arrays` are of.
  std::map<std::string, Argument> arrays;
  ArraySizes sizes;
  for (const auto& [what, message] : ArraysOf(stored)) {
    const absl::StatusOr<Argument> array =
        ReadArray(given.emplace_front(std::move(*message)), tenant, scratch);
    if (!array.ok()) return At(array.status(), what);
    GP_ASSIGN_OR_RETURN(*message, arrays_.Describe(*array, tenant));
    if (given.front().sharded()) message->set_sharded(true);
    arrays.emplace(message->handle(), *array);
    sizes.emplace(message->handle(), ReadType(*message)->bytes());
  }
  GP_RETURN_IF_ERROR(
      KeepLegendsForStrings(request.definition(), tenant, *stored.mutable_definition()));

  std::unique_lock lock(mutex_);
  const std::set<std::string> on_file = records_.Paths();
  lock.unlock();
  const auto is_on_file = [&](const auto& entry) {
    return on_file.contains(ArrayPath(entry.first));
  };
  for (const auto& entry : arrays) {
    if (is_on_file(entry)) GP_RETURN_IF_ERROR(arrays_.Restore(entry.first, entry.second, tenant));
  }
  GP_ASSIGN_OR_RETURN(const std::optional<v1::Job> earlier,
                      Resubmit(tenant, stored, request.retry()));
  if (earlier) return *earlier;

  std::erase_if(arrays, is_on_file);
  const std::string id = RandomHandle().substr(0, 16);
  std::vector<std::string> new_paths = {ResultsPath(id)};
  double new_bytes = 0;
  for (const auto& [name, array] : arrays) {
    new_paths.push_back(ArrayPath(name));
    new_bytes += static_cast<double>(sizes.at(name));
  }
  GP_RETURN_IF_ERROR(Reserve(tenant, new_bytes));
  lock.lock();
  records_.AddScraps(tenant.name, new_paths);
  lock.unlock();
  for (const auto& [name, array] : arrays)
    GP_RETURN_IF_ERROR(arrays_.Save(name, array, tenant.device));

  GP_ASSIGN_OR_RETURN(const Annotations annotations, ReadAnnotations(request, tenant));
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Work> work,
                      Work::Create(stored, arrays_, tenant, annotations));
  v1::Job job = work->outline();
  job.set_id(id);
  job.set_request_id(request.request_id());
  job.set_state(v1::Job::STATE_QUEUED);
  job.set_fingerprint(Fingerprint(stored));
  job.set_submitted_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  job.set_repeatable(true);
  SetShare(request, job);

  auto own_bytes = static_cast<double>(stored.ByteSizeLong()) + work->checkpoint_bytes();
  for (const auto& [name, row] : job.results())
    own_bytes += static_cast<double>(job.items()) * static_cast<double>(RowBytes(row));
  GP_RETURN_IF_ERROR(Reserve(tenant, new_bytes + own_bytes));
  const fs::path results = path_ / ResultsPath(id);
  Results(results, job).Sync();
  SyncFolder(results);
  SyncFolder(results.parent_path());

  lock.lock();
  records_.Add(tenant.name, job, stored, static_cast<int64_t>(own_bytes), sizes);
  intakes_[tenant.name].reserved_bytes = 0;
  return job;
}

absl::StatusOr<std::optional<v1::Job>> Folder::Resubmit(const Tenant& tenant,
                                                        const v1::JobRequest& stored, bool retry) {
  const std::lock_guard lock(mutex_);
  std::optional<Record> earlier = records_.FindRequest(tenant.name, stored.request_id());
  if (!earlier) return std::nullopt;
  v1::Job& job = earlier->job;
  const std::optional<v1::JobRequest> first = records_.RequestOf(job.id());
  if (first ? HashOf("job", *first) != HashOf("job", stored)
            : job.fingerprint() != Fingerprint(stored)) {
    return absl::AlreadyExistsError(
        absl::StrCat("the request_id belongs to job ", job.id(), ", which has other inputs"));
  }
  if (!first) records_.RestoreRequest(job.id(), stored);
  // Whatever was damaged has been restored by now.
  if (job.state() == v1::Job::STATE_FAILED &&
      (retry || absl::StartsWith(job.message(), kDataLossMark))) {
    job.set_state(v1::Job::STATE_QUEUED);
    job.clear_message();
    earlier->attempts = 0;
    records_.Change(*earlier);
    records_.Flush();
  }
  return job;
}

absl::Status Folder::Reserve(const Tenant& tenant, double bytes) {
  const std::lock_guard lock(mutex_);
  const int64_t own = records_.DiskBytes(tenant.name);
  int64_t all = records_.DiskBytes();
  for (const auto& [name, intake] : intakes_) {
    if (name != tenant.name) all += static_cast<int64_t>(intake.reserved_bytes);
  }
  for (const auto& [quota, used] :
       {std::pair(tenant.limits.tenant_job_quota, own), std::pair(tenant.limits.job_quota, all)}) {
    if (bytes <= static_cast<double>(quota.most - used)) continue;
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the job needs %.0f bytes of disk, beside the %d that your jobs hold, and does not fit in "
        "the %d that the server's %s allows; delete some jobs, or raise it",
        bytes, own, quota.most, quota.flag));
  }
  intakes_[tenant.name].reserved_bytes = bytes;
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> Folder::Get(const Tenant& tenant, const std::string& id) {
  const std::lock_guard lock(mutex_);
  const std::optional<Record> record = records_.Find(id);
  if (record && record->tenant == tenant.name) return record->job;
  if (record || !set_aside_.Has(ResultsPath(id))) return NoSuchJob(id);
  return NoSuchJob(id, ": its record was lost, and the server has set aside its results");
}

absl::StatusOr<v1::ListJobsResponse> Folder::List(const Tenant& tenant,
                                                  const v1::ListJobsRequest& request) {
  int64_t after = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &after)) {
    return Invalid("the page_token is not from a reply");
  }
  if (request.page_size() < 0) return Invalid("page_size must not be negative");
  const int size = request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000);

  const std::lock_guard lock(mutex_);
  std::vector<Record> records = records_.After(tenant.name, after, size + 1);
  v1::ListJobsResponse page;
  if (records.size() > size) {
    records.pop_back();
    page.set_next_page_token(absl::StrCat(records.back().number));
  }
  for (Record& record : records) *page.add_jobs() = std::move(record.job);
  page.set_disk_bytes(records_.DiskBytes(tenant.name));
  page.set_quota_bytes(tenant.limits.TenantDiskBytes());
  return page;
}

absl::Status Folder::Cancel(const Tenant& tenant, const std::string& id) {
  GP_RETURN_IF_ERROR(Get(tenant, id).status());
  Update(id, [](Record& record) {
    record.job.set_state(v1::Job::STATE_CANCELLED);
    record.job.clear_message();
  });
  const std::lock_guard lock(mutex_);
  WithDisk(path_, [&] {
    ballast_.SpendIfNeeded([&] { records_.Flush(); });
    return absl::OkStatus();
  }).IgnoreError();
  ballast_.Fill();
  return absl::OkStatus();
}

absl::Status Folder::Delete(const Tenant& tenant, const std::string& id) {
  GP_ASSIGN_OR_RETURN(const auto turn, TakeTurn(tenant));
  GP_RETURN_IF_ERROR(Get(tenant, id).status());
  const absl::Cleanup sweep = [&] { Sweep(tenant.name); };
  const std::lock_guard lock(mutex_);
  ballast_.SpendIfNeeded([&] { records_.Remove(id); });
  return absl::OkStatus();
}

bool Folder::Update(const std::string& id, absl::FunctionRef<void(Record&)> change) {
  {
    const std::lock_guard lock(mutex_);
    std::optional<Record> record = records_.Find(id);
    if (!record || HasEnded(record->job)) return false;
    change(*record);
    records_.Change(*record);
  }
  Flush();
  return true;
}

bool Folder::Flush() {
  const std::lock_guard lock(mutex_);
  const absl::Status flushed = WithDisk(path_, [&] {
    records_.Flush();
    return absl::OkStatus();
  });
  return flushed.ok();
}

std::optional<Record> Folder::UnfinishedAfter(const std::string& tenant) {
  const std::lock_guard lock(mutex_);
  return records_.UnfinishedAfter(tenant);
}

v1::JobRequest Folder::RequestOf(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (std::optional<v1::JobRequest> request = records_.RequestOf(id)) return *std::move(request);
  throw Damage("the job's request is damaged. Submitting it with its request_id restores it");
}

// Under the lock, so that it cannot make the files of a deleted job again.
absl::StatusOr<std::unique_ptr<Results>> Folder::OpenResults(const v1::Job& job) {
  const std::lock_guard lock(mutex_);
  if (!records_.Find(job.id())) return NoSuchJob(job.id());
  return std::make_unique<Results>(path_ / ResultsPath(job.id()), job);
}

// What it cannot remove stays a scrap, for the next time.
void Folder::Sweep(const std::string& tenant) {
  WithDisk(path_, [&] {
    std::unique_lock lock(mutex_);
    intakes_[tenant].reserved_bytes = 0;
    const std::set<std::string> scraps = records_.ScrapsOf(tenant);
    lock.unlock();
    for (const std::string& scrap : scraps) {
      if (fs::remove_all(path_ / scrap) > 0) SyncFolder((path_ / scrap).parent_path());
    }
    lock.lock();
    ballast_.Fill();
    records_.ForgetScraps(tenant);
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace gradport::jobs
