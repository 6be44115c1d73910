#pragma once

#include <SQLiteCpp/Database.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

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

// The database of jobs. A change is on disk when its method returns. It throws when the disk
// fails, and is not thread-safe.
class Records {
 public:
  // Of the whole state folder. docs/jobs.md describes it.
  static constexpr int kFormat = 1;

  // Throws for a folder of a later format, and leaves it as it is.
  explicit Records(const std::filesystem::path& file);

  // `own_bytes` is what the job takes beside its arrays.
  void Add(const std::string& tenant, const v1::Job& job, const v1::JobRequest& request,
           int64_t own_bytes, const ArraySizes& arrays);
  void Save(const Record& record);
  void Remove(const std::string& id);

  std::optional<Record> Find(const std::string& id) const;
  std::optional<Record> FindRequest(const std::string& tenant, const std::string& request_id) const;
  // The oldest job of the next tenant that has one, going round by name.
  std::optional<Record> UnfinishedAfter(const std::string& tenant) const;
  std::vector<Record> After(const std::string& tenant, int64_t number, int count) const;
  v1::JobRequest RequestOf(const std::string& id) const;

  std::set<std::string> Ids() const;
  std::set<std::string> Arrays() const;
  // Of one tenant's jobs, or of all.
  int64_t DiskBytes(const std::optional<std::string>& tenant = std::nullopt) const;

 private:
  SQLite::Database database_;
};

inline bool HasEnded(const v1::Job& job) { return job.state() > v1::Job::STATE_RUNNING; }

}  // namespace gradport::jobs
