// Samples a model's posterior: from options to a stream of draws, and their summary.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/sampling/sampler.h"
#include "core/inference/sampling/summary.h"

namespace gradport::sampling {

// SampleProgress in sample.proto gives the meaning of each field.
struct Progress {
  Tally done;  // Of all chains.
  int64_t total_iterations = 0;
  bool warming_up = false;
  double seconds = 0;
  double seconds_left = 0;
};

// Both functions are called on the sampler's thread, a few times a second. If one returns an error,
// the sampling ends with that error.
struct Listener {
  std::function<absl::Status(const Progress&)> progress;
  std::function<absl::Status(Draws)> draws;
};

struct SampleResult {
  Summary summary;
  std::vector<std::string> warnings;
  int64_t gradients = 0;
  double seconds = 0;
};

// Equal arguments give equal draws, though they may arrive in chunks of other lengths. Returns
// INVALID_ARGUMENT if no chain can start, or if the posterior is improper. To stop it, run it
// inside an InterruptScope.
absl::StatusOr<SampleResult> Sample(std::shared_ptr<Model> model, const SampleOptions& options,
                                    const Listener& listener);

}  // namespace gradport::sampling
