// Fits a model: from a start in natural units to estimates, their errors and a verdict.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/limit.h"
#include "core/inference/element_names.h"
#include "core/inference/minimize.h"
#include "core/inference/progress.h"
#include "core/inference/results/sandwich.h"
#include "core/inference/results/stored_spread.h"

namespace gradport::inference {

// FitRequest in service.proto gives the meaning of each choice.
struct FitOptions {
  NamedArguments start;   // For a bare expression, these become the parameters.
  NamedArguments inputs;  // Held fixed.
  std::vector<std::string> outputs;
  bool minimize = false;
  bool allow_bounds = false;
  SearchOptions search;
  // The confidence level. Without one there are no intervals or p-values.
  std::optional<double> level;
  bool robust = false;
  std::optional<Clusters> clusters;  // They imply `robust`.
  int64_t max_uncertainty_size = 0;
  Limit result_bytes;
  GivenNames names;  // For messages.
};

struct FitResult {
  Outcome outcome = Outcome::kStalled;
  std::string message;  // The outcome in words.
  std::vector<std::string> warnings;

  // At the estimate, or at the best point found.
  double value = 0;  // Of the target.
  Vector flat;
  std::vector<Estimate> parameters;  // In order of declaration, as are the integrated ones.
  std::vector<Estimate> integrated;
  std::vector<Estimate> outputs;
  std::optional<HostArray> covariance;  // Of the elements of `parameters`.
  NamedHostArrays uncertainty;          // For PredictOptions.

  int64_t rows = 0;
  double aic = 0;
  double bic = 0;
  int64_t iterations = 0;
  int64_t evaluations = 0;
};

// Equal arguments give equal results. `listener` gets values of the target, and not of its
// negative. Returns INVALID_ARGUMENT if no start is inside the model's domain.
absl::StatusOr<FitResult> Fit(std::shared_ptr<Model> model, const FitOptions& options,
                              const Listener& listener = nullptr);

// Reports the errors that Fit would find before it first evaluates the target. If there are none,
// it describes the outputs.
absl::StatusOr<std::vector<Quantities::Array>> CheckFit(std::shared_ptr<Model> model,
                                                        const FitOptions& options);

}  // namespace gradport::inference
