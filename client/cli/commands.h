// The subcommands of `gradport`, and their flags. main.cc has the help text of each flag.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace gradport::client {

struct Options {
  std::string server;
  std::string device;
  bool json = false;

  std::string model_file;
  std::optional<std::string> model_text;
  std::vector<std::string> inputs;
  std::optional<bool> numbered_header;
  std::vector<std::string> wrt;
  std::vector<std::string> outputs;
  std::string seed_input;
  std::string dtype = "float64";
  bool hessian = false;
  bool source = false;
  bool loops = false;
  bool drop_missing = false;
  std::vector<std::string> shard_rows;

  std::optional<std::string> formula;
  std::string family;
  std::string link;
  std::string case_weights;
  std::string zero_inflation;
  std::string dispersion;
  bool reml = false;
  bool priors = false;

  std::vector<std::string> integrate;
  int quadrature = 0;
  bool population = false;

  bool minimize = false;
  uint64_t seed = 0;
  int64_t max_iterations = 0;
  int64_t max_hessian_size = 0;
  double level = 0;
  bool robust = false;
  std::string cluster;  // A column.

  int chains = 0;
  std::optional<int64_t> warmup;
  int64_t draws = 0;
  int64_t thin = 0;
  double target_accept = 0;
  int max_tree_depth = 0;
  bool low_rank = false;
  std::vector<std::string> keep;
  bool log_likelihood = false;
  bool predictive = false;
  std::vector<std::string> new_rows;  // As `inputs`.

  std::string points;  // A file.
  bool log_jacobian = false;
  int64_t chunk_size = 0;
  bool fit = false;
  bool sample = false;
  std::string starts;  // A file.
  int64_t random_starts = 0;
  int64_t bootstraps = 0;
  int64_t folds = 0;
  std::string weights;
  std::string request_id;
  std::string job;
  std::string out;
  std::string shard;
  std::string state_dir;  // Of a private server.
};

struct Output {
  std::string text;     // For standard output.
  std::string failure;  // Unless this is empty, the command prints the text and then fails.
};

absl::StatusOr<Output> Eval(const Options& options);
absl::StatusOr<Output> Explain(const Options& options);
absl::StatusOr<Output> Fit(const Options& options);
absl::StatusOr<Output> Predict(const Options& options);
absl::StatusOr<Output> Sample(const Options& options);
absl::StatusOr<Output> PrintFormula(const Options& options);
absl::StatusOr<Output> Devices(const Options& options);

absl::StatusOr<Output> SubmitJob(const Options& options);
absl::StatusOr<Output> GetJob(const Options& options);
absl::StatusOr<Output> ListJobs(const Options& options);
absl::StatusOr<Output> WatchJob(const Options& options);
absl::StatusOr<Output> FetchJob(const Options& options);
absl::StatusOr<Output> CancelJob(const Options& options);
absl::StatusOr<Output> DeleteJob(const Options& options);
absl::StatusOr<Output> Batch(const Options& options);
absl::StatusOr<Output> MergeBatch(const Options& options);

}  // namespace gradport::client
