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
  int64_t number = 0;  // Rises with each job, by the clock, so that it counts nobody else's.
  std::string tenant;
  v1::Job job;
  // Runs that began, and have neither made progress nor ended in good order.
  int attempts = 0;
};

// The bytes of each array file, by its name.
using ArraySizes = std::map<std::string, int64_t>;

// The database of jobs. A change is on disk when its method returns, except for Change. It throws
// when the disk fails, and is not thread-safe.
//
// A *scrap* is a file that a submit or a deletion has in hand, and so may be removed unless a job
// names it. Paths are relative to the folder of jobs.
class Records {
 public:
  // Of the whole state folder. docs/jobs.md describes it.
  static constexpr int kFormat = 1;

  // Throws for a folder of a later format, and leaves it as it is. It throws a loss if the database
  // is damaged, or if only its log is left.
  explicit Records(const std::filesystem::path& file);
  // Call these next. They add what the first release did not keep, and otherwise write nothing, so
  // that a folder opens on a full disk. `add_checksums` is for the results of each job without any.
  void AddLaterTables();
  void CheckOlderJobs(absl::FunctionRef<void(const v1::Job&)> add_checksums);

  // `own_bytes` is what the job takes beside its arrays.
  void Add(const std::string& tenant, const v1::Job& job, const v1::JobRequest& request,
           int64_t own_bytes, const ArraySizes& arrays);
  void RestoreRequest(const std::string& id, const v1::JobRequest& request);
  // Its files become scraps.
  void Remove(const std::string& id);
  // A change counts at once, but needs no disk until Flush.
  void Change(const Record& record);
  void Flush();

  void AddScraps(const std::string& tenant, const std::vector<std::string>& paths);
  // Those that no job names.
  std::set<std::string> ScrapsOf(const std::string& tenant) const;
  void ForgetScraps(const std::string& tenant);
  std::set<std::string> TenantsWithScraps() const;

  std::optional<Record> Find(const std::string& id) const;
  std::optional<Record> FindRequest(const std::string& tenant, const std::string& request_id) const;
  // The oldest job of the next tenant that has one, going round by name.
  std::optional<Record> UnfinishedAfter(const std::string& tenant) const;
  std::vector<Record> After(const std::string& tenant, int64_t number, int count) const;
  // None if it is damaged, or the job is gone.
  std::optional<v1::JobRequest> RequestOf(const std::string& id) const;

  // The arrays and the folders of results that jobs name.
  std::set<std::string> Paths() const;
  // Of one tenant's jobs, or of all.
  int64_t DiskBytes(const std::optional<std::string>& tenant = std::nullopt) const;

 private:
  SQLite::Database database_;
};

inline std::string ArrayPath(const std::string& name) { return "arrays/" + name; }
inline std::string ResultsPath(const std::string& id) { return "results/" + id; }

inline bool HasEnded(const v1::Job& job) { return job.state() > v1::Job::STATE_RUNNING; }

}  // namespace gradport::jobs
