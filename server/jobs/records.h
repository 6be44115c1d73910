#pragma once

#include <SQLiteCpp/Database.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gradport/v1/jobs.pb.h"

namespace gradport::jobs {

struct Record {
  // Orders the jobs. It comes from the clock, so that it does not reveal how many jobs other
  // tenants have.
  int64_t number = 0;
  std::string tenant;
  v1::Job job;
  // How many runs began and then neither stored a chunk nor stopped in good order. A job that keeps
  // crashing the server fails by this count.
  int attempts = 0;
};

// The bytes of each array file, by its name.
using ArraySizes = std::map<std::string, int64_t>;

// The database of jobs. A change is on disk when its method returns, except for Change. It throws
// when the disk fails, and is not thread-safe.
//
// A *scrap* is a file that a submit is still writing, or that a deletion has not yet removed. After
// a crash it may be removed, unless a job names it. Paths are relative to the folder of jobs.
class Records {
 public:
  // The version of the whole state folder's format. docs/jobs.md describes it.
  static constexpr int kFormat = 1;

  // Throws for a folder of a later format, and leaves it as it is. If the database is damaged, or
  // only its log is left, it throws an error for which IsLoss is true.
  explicit Records(const std::filesystem::path& file);
  // Call these two after the constructor. They add the tables and checksums that the first release
  // did not keep. If those exist they write nothing, so a folder opens on a full disk.
  // `add_checksums` is called for each job whose results have none.
  void AddLaterTables();
  void CheckOlderJobs(absl::FunctionRef<void(const v1::Job&)> add_checksums);

  // `own_bytes` is what the job takes beside its arrays.
  void Add(const std::string& tenant, const v1::Job& job, const v1::JobRequest& request,
           int64_t own_bytes, const ArraySizes& arrays);
  void RestoreRequest(const std::string& id, const v1::JobRequest& request);
  // Removes a job. Its files become scraps.
  void Remove(const std::string& id);
  // Later reads see the change at once, but it needs no disk until Flush.
  void Change(const Record& record);
  void Flush();

  void AddScraps(const std::string& tenant, const std::vector<std::string>& paths);
  // Returns the tenant's scraps that no job names.
  std::set<std::string> ScrapsOf(const std::string& tenant) const;
  void ForgetScraps(const std::string& tenant);
  std::set<std::string> TenantsWithScraps() const;

  std::optional<Record> Find(const std::string& id) const;
  std::optional<Record> FindRequest(const std::string& tenant, const std::string& request_id) const;
  // Returns the oldest unfinished job of the next tenant that has one. Tenants follow in order of
  // name, and the first follows the last.
  std::optional<Record> UnfinishedAfter(const std::string& tenant) const;
  std::vector<Record> After(const std::string& tenant, int64_t number, int count) const;
  // Returns nothing if the request is damaged, or the job is gone.
  std::optional<v1::JobRequest> RequestOf(const std::string& id) const;

  // The arrays and the folders of results that jobs name.
  std::set<std::string> Paths() const;
  // The disk space of one tenant's jobs, or of all jobs.
  int64_t DiskBytes(const std::optional<std::string>& tenant = std::nullopt) const;

 private:
  SQLite::Database database_;
};

inline std::string ArrayPath(const std::string& name) { return "arrays/" + name; }
inline std::string ResultsPath(const std::string& id) { return "results/" + id; }

inline bool HasEnded(const v1::Job& job) { return job.state() > v1::Job::STATE_RUNNING; }

}  // namespace gradport::jobs
