// Work that a server keeps on disk. proto/gradport/v1/jobs.proto documents each field.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "gradport/client.h"

namespace gradport::client {

struct Evaluations {
  Array points;  // One flat vector a row.
  bool log_jacobian = false;
  NamedArrays inputs;
};

struct Fits {
  FitRequest options;
  // Set at most one of these four. With none there is one fit.
  Array starts;
  int64_t random_starts = 0;
  int64_t bootstraps = 0;
  int64_t folds = 0;
  std::string weights;
  bool weigh_rows = false;
};

struct JobRequest {
  Definition definition;
  std::variant<Evaluations, Fits, SampleRequest> kind;
  std::string request_id;
  int shard = 0;
  int shards = 1;
  int64_t chunk_size = 0;
  bool retry = false;
};

struct Job {
  // A newer server may add others.
  enum class State : uint8_t { kUnknown, kQueued, kRunning, kSucceeded, kFailed, kCancelled };
  struct Span {
    int64_t first_item = 0;
    int64_t items = 0;
    std::string device;
    std::string driver;
    std::string version;
    int compute_units = 0;
  };

  std::string id;
  std::string request_id;
  std::string kind;
  State state = State::kUnknown;
  std::string message;
  std::string fingerprint;
  int64_t submitted_unix_seconds = 0;

  int64_t all_items = 0;
  int64_t chunk_size = 0;
  int64_t first_item = 0;
  int64_t items = 0;
  int64_t finished_items = 0;

  std::vector<std::string> results;  // Their names, sorted.
  std::vector<ModelInfo::Parameter> parameters;
  std::vector<Span> spans;
  bool repeatable = true;
  int64_t failed_items = 0;
  std::string first_failure;
  std::vector<std::string> warnings;
  std::vector<ModelInfo::Parameter> outputs;
  std::vector<ModelInfo::Parameter> observations;
  std::vector<FormulaReply::Report> reports;
};

struct JobPage {
  std::vector<Job> jobs;
  std::string next_page_token;  // Empty on the last page.
  int64_t disk_bytes = 0;
  int64_t quota_bytes = 0;
};

// The jobs of a server that has a state folder. Cheap to copy, and thread-safe.
class Jobs {
 public:
  explicit Jobs(const Client& client) : connection_(client.connection_) {}

  absl::StatusOr<Job> Submit(const JobRequest& request) const;
  absl::StatusOr<Job> Get(const std::string& id) const;
  absl::StatusOr<JobPage> List(const std::string& page_token = "", int page_size = 0) const;
  // Returns the job once it has ended. `progress` is called at each change.
  absl::StatusOr<Job> Watch(const std::string& id,
                            const std::function<void(const Job&)>& progress = {}) const;
  // Returns one result, with a row for each finished item.
  absl::StatusOr<Array> Fetch(const std::string& id, const std::string& result) const;
  // Summarises the finished draws of a sampling job.
  absl::StatusOr<SampleSummary> Summarize(const std::string& id) const;
  absl::StatusOr<Job> Cancel(const std::string& id) const;
  absl::Status Delete(const std::string& id) const;

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace gradport::client
