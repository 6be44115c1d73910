// The commands.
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
  std::vector<std::string> wrt;
  std::vector<std::string> outputs;
  std::string seed;
  std::string dtype = "float64";
  bool hessian = false;
  bool source = false;

  bool minimize = false;
  uint64_t random_seed = 0;
  int64_t max_iterations = 0;
  int64_t max_hessian_size = 0;
};

struct Output {
  std::string text;     // For standard output.
  std::string failure;  // If there is one, the command fails after printing the text.
};

absl::StatusOr<Output> Eval(const Options& options);
absl::StatusOr<Output> Explain(const Options& options);
absl::StatusOr<Output> Fit(const Options& options);
absl::StatusOr<Output> Predict(const Options& options);
absl::StatusOr<Output> Devices(const Options& options);

}  // namespace gradport::client
