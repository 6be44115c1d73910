#include "server/jobs/folder.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/jobs/fingerprint.h"
#include "server/jobs/work.h"
#include "server/wire/array.h"

namespace gradport::jobs {
namespace {

namespace fs = std::filesystem;

// Deleting a record takes room, which this file gives up on a full disk.
constexpr const char* kBallast = "ballast";
constexpr size_t kBallastBytes = 2 << 20;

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
    add_all("start", fits.mutable_options()->mutable_start());
    add_all("input", fits.mutable_options()->mutable_inputs());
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

void RemoveOthers(const fs::path& folder, const std::set<std::string>& kept) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!kept.contains(entry.path().filename())) fs::remove_all(entry);
  }
}

}  // namespace

int64_t RowBytes(const v1::Array& row) { return ReadType(row)->bytes(); }

// Its subfolder keeps the sweep away from whatever else the state folder holds.
Folder::Folder(const fs::path& path)
    : path_(path / "gradport-jobs"),
      lock_(Lock(path_)),
      records_(path_ / "records.sqlite"),
      arrays_(path_ / "arrays") {
  fs::create_directory(path_ / "results");
  SyncFolder(path_);
  SyncFolder(path);
  Sweep();
}

absl::StatusOr<v1::Job> Folder::Submit(Tenant& tenant, const v1::JobRequest& request) {
  GP_RETURN_IF_ERROR(CheckNumbers(request));
  const std::lock_guard adding(adding_);
  v1::Job job;
  absl::Status status = WithDisk([&] {
    GP_ASSIGN_OR_RETURN(job, Add(tenant, request));
    return absl::OkStatus();
  });
  if (status.ok()) return job;
  Sweep();
  return status;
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
    arrays.emplace(message->handle(), *array);
    sizes.emplace(message->handle(), ReadType(*message)->bytes());
  }

  std::set<std::string> on_file;
  {
    const std::lock_guard lock(mutex_);
    if (std::optional<Record> earlier = records_.FindRequest(tenant.name, request.request_id())) {
      v1::Job& job = earlier->job;
      if (HashOf("job", records_.RequestOf(job.id())) != HashOf("job", stored)) {
        return absl::AlreadyExistsError(
            absl::StrCat("the request_id belongs to job ", job.id(), ", which has other inputs"));
      }
      if (request.retry() && job.state() == v1::Job::STATE_FAILED) {
        job.set_state(v1::Job::STATE_QUEUED);
        job.clear_message();
        earlier->attempts = 0;
        records_.Save(*earlier);
      }
      return job;
    }
    on_file = records_.Arrays();
  }
  std::erase_if(arrays, [&](const auto& entry) { return on_file.contains(entry.first); });
  double new_bytes = 0;
  for (const auto& [name, array] : arrays) new_bytes += static_cast<double>(sizes.at(name));
  GP_RETURN_IF_ERROR(CheckQuota(tenant, new_bytes));
  for (const auto& [name, array] : arrays)
    GP_RETURN_IF_ERROR(arrays_.Save(name, array, tenant.device));

  GP_ASSIGN_OR_RETURN(const Annotations annotations, ReadAnnotations(request, tenant));
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Work> work,
                      Work::Create(stored, arrays_, tenant, annotations));
  v1::Job job = work->outline();
  job.set_id(RandomHandle().substr(0, 16));
  job.set_request_id(request.request_id());
  job.set_state(v1::Job::STATE_QUEUED);
  job.set_fingerprint(Fingerprint(stored));
  job.set_submitted_unix_seconds(absl::ToUnixSeconds(absl::Now()));
  job.set_repeatable(true);
  SetShare(request, job);

  auto own_bytes = static_cast<double>(stored.ByteSizeLong());
  for (const auto& [name, row] : job.results())
    own_bytes += static_cast<double>(job.items()) * static_cast<double>(RowBytes(row));
  GP_RETURN_IF_ERROR(CheckQuota(tenant, new_bytes + own_bytes));
  const fs::path results = path_ / "results" / job.id();
  fs::create_directory(results);
  for (const auto& [name, row] : job.results()) File(results / name, O_WRONLY | O_CREAT).Sync();
  SyncFolder(results);
  SyncFolder(results.parent_path());

  const std::lock_guard lock(mutex_);
  records_.Add(tenant.name, job, stored, static_cast<int64_t>(own_bytes), sizes);
  return job;
}

absl::Status Folder::CheckQuota(const Tenant& tenant, double more_bytes) {
  const std::lock_guard lock(mutex_);
  const int64_t own = records_.DiskBytes(tenant.name);
  for (const auto& [quota, used] : {std::pair(tenant.limits.tenant_job_quota, own),
                                    std::pair(tenant.limits.job_quota, records_.DiskBytes())}) {
    if (more_bytes <= static_cast<double>(quota.most - used)) continue;
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the job needs %.0f bytes of disk, beside the %d that your jobs hold, and does not fit in "
        "the %d that the server's %s allows; delete some jobs, or raise it",
        more_bytes, own, quota.most, quota.flag));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Job> Folder::Get(const Tenant& tenant, const std::string& id) {
  const std::lock_guard lock(mutex_);
  const std::optional<Record> record = records_.Find(id);
  if (record && record->tenant == tenant.name) return record->job;
  return absl::NotFoundError(absl::StrCat("no job has the id '", id, "'"));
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

absl::Status Folder::Fetch(const Tenant& tenant, const v1::FetchRequest& request,
                           absl::FunctionRef<bool(const v1::ArrayChunk&)> write) {
  GP_ASSIGN_OR_RETURN(const v1::Job job, Get(tenant, request.id()));
  const auto row = job.results().find(request.result());
  if (row == job.results().end()) return Invalid("the job has no result `", request.result(), "`");

  GP_ASSIGN_OR_RETURN(ArrayType type, ReadType(row->second));
  type.shape.insert(type.shape.begin(), job.finished_items());
  v1::ArrayChunk chunk;
  WriteType(type, *chunk.mutable_header());
  return File(ResultFile(job.id(), row->first), O_RDONLY)
      .ReadInPieces(type.bytes(), [&](absl::string_view piece) {
        chunk.set_data(piece.data(), piece.size());
        if (!write(chunk)) return absl::CancelledError("the client has gone");
        chunk.clear_header();
        return absl::OkStatus();
      });
}

absl::Status Folder::Delete(const Tenant& tenant, const std::string& id) {
  const std::lock_guard adding(adding_);
  GP_RETURN_IF_ERROR(Get(tenant, id).status());
  {
    const std::lock_guard lock(mutex_);
    fs::remove(path_ / kBallast);
    records_.Remove(id);
  }
  Sweep();
  return absl::OkStatus();
}

bool Folder::Update(const std::string& id, absl::FunctionRef<void(Record&)> change) {
  const std::lock_guard lock(mutex_);
  std::optional<Record> record = records_.Find(id);
  if (!record || HasEnded(record->job)) return false;
  change(*record);
  records_.Save(*record);
  return true;
}

std::optional<Record> Folder::UnfinishedAfter(const std::string& tenant) {
  const std::lock_guard lock(mutex_);
  return records_.UnfinishedAfter(tenant);
}

v1::JobRequest Folder::RequestOf(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return records_.RequestOf(id);
}

fs::path Folder::ResultFile(const std::string& id, const std::string& name) const {
  return path_ / "results" / id / name;
}

void Folder::Sweep() {
  const std::lock_guard lock(mutex_);
  RemoveOthers(path_ / "arrays", records_.Arrays());
  RemoveOthers(path_ / "results", records_.Ids());
  WithDisk([&] {
    File(path_ / kBallast, O_WRONLY | O_CREAT).Write(0, std::string(kBallastBytes, '\0'));
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace gradport::jobs
