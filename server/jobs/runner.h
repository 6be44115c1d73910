#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "server/base/activity.h"
#include "server/jobs/folder.h"

namespace gradport::jobs {

// The thread that runs a folder's jobs, whenever callers leave the device alone. Tenants take
// turns, each with its oldest job.
class Runner {
 public:
  Runner(Folder& folder, Tenants& tenants, const Activity& callers);
  ~Runner();

  // Call this when there may be a new job, or a change that the disk has refused.
  void Wake();
  // Call this when a job has been cancelled or deleted. If it is running, it stops.
  void Abandon(const std::string& id);
  // Tells the thread to stop, and does not wait for it. It records that the running job did not
  // crash the server.
  void Stop();

 private:
  void Loop();
  // Marks the next job as running.
  std::optional<Record> Claim();
  // Runs a job's chunks. CANCELLED means that the rest is left for later.
  absl::Status Run(v1::Job job, const Tenant& tenant);
  bool AnotherTenantWaits();
  // Waits while callers use the device.
  void StandAside();
  // Records why a run ended before its job did. If the cause `may_pass`, the job is queued again,
  // and otherwise it fails.
  void Settle(const std::string& id, const absl::Status& status, bool may_pass);

  Folder& folder_;
  Tenants& tenants_;
  const Activity& callers_;
  Activity::Clock::time_point turn_began_;
  std::string last_claimed_;
  std::string last_tenant_;
  std::atomic<int64_t> restorations_at_claim_ = 0;

  std::mutex mutex_;  // Guards the next three.
  bool stopping_ = false;
  bool woken_ = false;
  std::string running_;
  std::condition_variable changed_;
  std::atomic<bool> abandoned_ = false;
  std::thread thread_;
};

}  // namespace gradport::jobs
