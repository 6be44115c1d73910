// Computes a model's outputs for new rows from a fit's results, with standard errors and intervals.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/limit.h"
#include "core/inference/results/stored_spread.h"

namespace gradport::inference {

// PredictRequest in predict.proto gives the meaning of each choice.
struct PredictOptions {
  NamedHostArrays estimate;
  NamedHostArrays uncertainty;
  std::vector<std::string> integrated;
  NamedArguments inputs;
  std::vector<std::string> outputs;
  bool population = false;
  double level = 0;
  Limit result_bytes;  // Of the values.
};

struct Prediction {
  std::vector<Estimate> outputs;
  std::vector<std::string> warnings;
};

// The data of `model` is the new rows.
absl::StatusOr<Prediction> Predict(Model& model, const PredictOptions& options);

}  // namespace gradport::inference
