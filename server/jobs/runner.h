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

  // There may be a new job, or a change that the disk has refused.
  void Wake();
  // The job has been cancelled or deleted.
  void Abandon(const std::string& id);
  // Records that the running job did not bring the server down, and returns at once.
  void Stop();

 private:
  void Loop();
  // Marks the next job as running.
  std::optional<Record> Claim();
  // CANCELLED leaves the rest for later.
  absl::Status Run(v1::Job job, const Tenant& tenant);
  bool AnotherTenantWaits();
  // Waits while callers use the device.
  void StandAside();
  // Ends a run that has not finished its job.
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
