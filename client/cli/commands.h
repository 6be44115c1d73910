// The commands. Each returns the text for standard output.
#pragma once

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
};

absl::StatusOr<std::string> Eval(const Options& options);
absl::StatusOr<std::string> Explain(const Options& options);
absl::StatusOr<std::string> Devices(const Options& options);

}  // namespace gradport::client
