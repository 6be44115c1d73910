#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/jobs/array_files.h"
#include "server/jobs/ballast.h"
#include "server/jobs/file.h"
#include "server/jobs/records.h"
#include "server/jobs/results.h"
#include "server/jobs/set_aside.h"
#include "server/tenants/tenant.h"

namespace gradport::jobs {

// The jobs in a state folder, with their arrays and results. Thread-safe. It throws when the disk
// fails, and a change that throws has not happened.
class Folder {
 public:
  // Locks the folder and removes what a crash left half written. Files that belong to no recorded
  // job are set aside (see set_aside.h).
  explicit Folder(const std::filesystem::path& path);

  // These see only the jobs of `tenant`.
  absl::StatusOr<v1::Job> Submit(Tenant& tenant, const v1::JobRequest& request);
  absl::StatusOr<v1::Job> Get(const Tenant& tenant, const std::string& id);
  absl::StatusOr<v1::ListJobsResponse> List(const Tenant& tenant,
                                            const v1::ListJobsRequest& request);
  absl::Status Cancel(const Tenant& tenant, const std::string& id);
  absl::Status Delete(const Tenant& tenant, const std::string& id);

  // Changes a job that has not ended, and returns false if there is no such job. On a full disk the
  // change still takes effect, and waits in memory for a later Flush.
  bool Update(const std::string& id, absl::FunctionRef<void(Record&)> change);
  // Writes the waiting changes, and returns whether all are on disk now.
  bool Flush();
  std::optional<Record> UnfinishedAfter(const std::string& tenant);
  v1::JobRequest RequestOf(const std::string& id);

  const std::filesystem::path& path() const { return path_; }
  ArrayFiles& arrays() { return arrays_; }
  // NOT_FOUND once the job is deleted.
  absl::StatusOr<std::unique_ptr<Results>> OpenResults(const v1::Job& job);

 private:
  // A tenant's submit or deletion in progress. Tenants share no file, so none waits for another's.
  struct Intake {
    std::timed_mutex turn;      // Held while the tenant has scraps. Taken before `mutex_`.
    double reserved_bytes = 0;  // Of the quota, for a job that has no record yet.
  };

  absl::StatusOr<std::unique_lock<std::timed_mutex>> TakeTurn(const Tenant& tenant);
  absl::StatusOr<v1::Job> Add(Tenant& tenant, const v1::JobRequest& request);
  // The job that has the request's ID, if there is one.
  absl::StatusOr<std::optional<v1::Job>> Resubmit(const Tenant& tenant,
                                                  const v1::JobRequest& stored, bool retry);
  absl::Status Reserve(const Tenant& tenant, double bytes);
  // Ends a tenant's submit or deletion. It removes the tenant's scraps (see records.h), and frees
  // the quota that was reserved. It does not throw.
  void Sweep(const std::string& tenant);

  const std::filesystem::path path_;
  const std::unique_ptr<File> lock_;
  SetAside set_aside_;

  std::mutex mutex_;  // Guards the next three.
  Records records_;
  Ballast ballast_;
  std::map<std::string, Intake> intakes_;
  ArrayFiles arrays_;
};

// Starts the message of a job that failed because its files are damaged.
inline constexpr const char* kDataLossMark = "DATA_LOSS: ";

}  // namespace gradport::jobs
