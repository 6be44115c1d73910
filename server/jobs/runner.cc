#include "server/jobs/runner.h"

#include <algorithm>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/base/log.h"
#include "server/jobs/disk.h"
#include "server/jobs/work.h"

namespace gradport::jobs {
namespace {

using namespace std::chrono_literals;
using Clock = Activity::Clock;

constexpr int kMaxAttempts = 3;

void NoteChunk(int64_t count, const Chunk& chunk, const DeviceInfo& device, v1::Job& job) {
  const auto alike = [&](const v1::Job::Span& span) {
    return span.device() == device.name && span.driver() == device.driver &&
           span.version() == GRADPORT_VERSION && span.compute_units() == device.compute_units;
  };
  if (job.spans().empty() || !alike(*job.spans().rbegin())) {
    v1::Job::Span& span = *job.add_spans();
    span.set_first_item(job.first_item() + job.finished_items());
    span.set_device(device.name);
    span.set_driver(device.driver);
    span.set_version(GRADPORT_VERSION);
    span.set_compute_units(device.compute_units);
  }
  v1::Job::Span& span = *job.mutable_spans()->rbegin();
  span.set_items(span.items() + count);
  job.set_finished_items(job.finished_items() + count);
  job.set_repeatable(job.repeatable() && chunk.repeatable);
  if (job.failed_items() == 0 && !chunk.failures.empty()) {
    const auto& [item, reason] = *chunk.failures.begin();
    job.set_first_failure(absl::StrCat("item ", item, ": ", reason));
  }
  job.set_failed_items(job.failed_items() + std::ssize(chunk.failures));
}

absl::Status RunChunk(Work& work, Results& results, const DeviceInfo& device, v1::Job& job) {
  const int64_t count = std::min(job.chunk_size(), job.items() - job.finished_items());
  if (count == 0) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const Chunk chunk,
                      work.Run(job.first_item() + job.finished_items(), count, job.chunk_size()));
  work.Annotate(job);
  if (chunk.paused) return absl::OkStatus();
  for (const auto& [name, row] : job.results()) {
    const std::string& bytes = chunk.rows.at(name);
    if (bytes.size() != count * RowBytes(row))
      return absl::InvalidArgumentError("the target must be a scalar of the model's dtype");
    results.Write(name, job.finished_items() / job.chunk_size(), bytes);
  }
  NoteChunk(count, chunk, device, job);
  return absl::OkStatus();
}

}  // namespace

Runner::Runner(Folder& folder, Tenants& tenants, const Activity& callers)
    : folder_(folder), tenants_(tenants), callers_(callers), thread_(&Runner::Loop, this) {}

Runner::~Runner() {
  Stop();
  thread_.join();
}

void Runner::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void Runner::Abandon(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (id == running_) abandoned_ = true;
}

void Runner::Stop() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  woken_ = abandoned_ = true;
  changed_.notify_one();
  Settle(running_, absl::CancelledError(), /*may_pass=*/true);
  folder_.Flush();
}

void Runner::Loop() {
  while (true) {
    std::optional<Record> claimed;
    absl::Status outcome;
    const bool was_full = IsNearlyFull(folder_.path());
    absl::Status disk = WithDisk(folder_.path(), [&] {
      claimed = Claim();
      if (claimed) outcome = Run(claimed->job, tenants_.Named(claimed->tenant));
      return absl::OkStatus();
    });
    if (absl::IsInternal(outcome)) {
      // If the device is lost, the job stays on record as running, which counts as a crash.
      const std::lock_guard lock(mutex_);
      running_.clear();
      if (!tenants_.Named(claimed->tenant).device.Responds()) return;
    }
    if (absl::IsInternal(outcome) &&
        (was_full || IsNearlyFull(folder_.path()) || QuotesLackOfRoom(outcome))) {
      disk = absl::ResourceExhaustedError(
          absl::StrCat("the disk of the state folder is full: ", outcome.message()));
    }
    const bool blocked = absl::IsResourceExhausted(disk);
    if (!disk.ok()) outcome = disk;
    if (claimed && !outcome.ok())
      Settle(claimed->job.id(), outcome, blocked || absl::IsCancelled(outcome));
    const bool saved = folder_.Flush();

    std::unique_lock lock(mutex_);
    running_.clear();
    if (blocked) {
      changed_.wait_for(lock, 1s, [&] { return stopping_; });
    } else if (!claimed && !saved) {
      changed_.wait_for(lock, 1s, [&] { return woken_; });
    } else if (!claimed) {
      changed_.wait(lock, [&] { return woken_; });
    }
    if (stopping_) return;
    woken_ = false;
  }
}

std::optional<Record> Runner::Claim() {
  const std::lock_guard lock(mutex_);
  while (!stopping_) {
    std::optional<Record> next = folder_.UnfinishedAfter(last_tenant_);
    if (!next) break;
    const bool found = folder_.Update(next->job.id(), [&](Record& record) {
      // An attempt that this process began has not brought it down.
      if (record.job.id() != last_claimed_) ++record.attempts;
      if (record.attempts > kMaxAttempts) {
        record.job.set_state(v1::Job::STATE_FAILED);
        record.job.set_message("the server went down three times at this point of it");
      } else if (record.job.message().empty()) {
        // One that waits goes on saying why, until it has stored a chunk.
        record.job.set_state(v1::Job::STATE_RUNNING);
      }
      *next = record;
    });
    if (!found || HasEnded(next->job)) continue;
    last_claimed_ = running_ = next->job.id();
    last_tenant_ = next->tenant;
    restorations_at_claim_ = folder_.arrays().restorations();
    abandoned_ = false;
    return next;
  }
  return std::nullopt;
}

absl::Status Runner::Run(v1::Job job, const Tenant& tenant) try {
  const Clock::time_point began = turn_began_ = Clock::now();
  const InterruptScope scope([&] { return abandoned_ ? absl::CancelledError() : absl::OkStatus(); },
                             [&] { StandAside(); });
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Work> work,
                      Work::Create(folder_.RequestOf(job.id()), folder_.arrays(), tenant));
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Results> results, folder_.OpenResults(job));
  work->Resume(results->ReadCheckpoint());
  job.set_state(v1::Job::STATE_RUNNING);
  job.clear_message();

  // Loading the job again takes at most a tenth of its time.
  const Clock::time_point share_ends =
      began + std::max<Clock::duration>(10 * (Clock::now() - began), 2s);
  Clock::time_point next_record = Clock::now();
  while (!HasEnded(job)) {
    GP_RETURN_IF_ERROR(RunChunk(*work, *results, tenant.device.info(), job));
    if (job.finished_items() == job.items()) job.set_state(v1::Job::STATE_SUCCEEDED);

    // Waiting for the disk can take longer than a chunk, so it gets a fiftieth of the time.
    const Clock::time_point now = Clock::now();
    if (now < next_record && !HasEnded(job)) continue;
    results->Sync();
    const auto record_progress = [&](Record& record) {
      record.job = job;
      record.attempts = abandoned_ ? 0 : 1;
    };
    if (!folder_.Update(job.id(), record_progress)) break;
    // After the record, because work can catch up with a later record but not go back to one.
    results->WriteCheckpoint(HasEnded(job) ? "" : work->Checkpoint());
    next_record = now + std::min<Clock::duration>(50 * (Clock::now() - now), 5s);
    if (now > share_ends && AnotherTenantWaits()) return absl::CancelledError();
  }
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("the server is out of host memory");
}

bool Runner::AnotherTenantWaits() {
  const std::optional<Record> next = folder_.UnfinishedAfter(last_tenant_);
  return next && next->tenant != last_tenant_;
}

void Runner::StandAside() {
  // Callers that never pause still leave the job a twentieth of a caller's share.
  const Clock::time_point now = Clock::now();
  const Clock::time_point limit = now + std::min<Clock::duration>(19 * (now - turn_began_), 10s);
  while (callers_.busy() && !abandoned_ && Clock::now() < limit) std::this_thread::sleep_for(1ms);
  turn_began_ = Clock::now();
}

void Runner::Settle(const std::string& id, const absl::Status& status, bool may_pass) {
  const bool lost = absl::IsDataLoss(status);
  // Claim shows a job that has a message as still queued, so an interruption must leave none.
  const std::string message =
      absl::IsCancelled(status) ? "" : absl::StrCat(lost ? kDataLossMark : "", status.message());
  const auto settle = [&](Record& record) {
    // A submit may have restored the damaged array since it was read.
    const bool restored = lost && folder_.arrays().restorations() != restorations_at_claim_;
    if (!restored && !absl::IsCancelled(status) && message != record.job.message()) {
      Log(Level::kWarn, may_pass ? "a job waits for room on the disk" : "a job has failed",
          {{"id", id}, {"code", absl::StatusCodeToString(status.code())}});
    }
    record.job.set_state(may_pass || restored ? v1::Job::STATE_QUEUED : v1::Job::STATE_FAILED);
    record.job.set_message(restored ? "" : message);
    record.attempts = 0;
  };
  // If the record cannot even be read, the job is simply run again.
  WithDisk(folder_.path(), [&] {
    folder_.Update(id, settle);
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace gradport::jobs
