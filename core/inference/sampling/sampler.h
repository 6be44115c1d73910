// Joins a model to its chains. Both a call and a job sample through this.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/element_names.h"
#include "core/inference/sampling/chains.h"
#include "core/inference/sampling/generator.h"
#include "core/inference/sampling/model_target.h"

namespace gradport::sampling {

// SampleRequest in sample.proto gives the meaning of each choice.
struct SampleOptions {
  Settings settings;
  inference::NamedArguments start;
  inference::NamedArguments inputs;
  std::optional<HostArray> chain_starts;
  std::vector<std::string> keep;
  bool flat = false;
  Quantities quantities;
  SampleLimits limits;
  inference::GivenNames names;  // For warnings.
};

// Returns the arrays of Draws::stats for these transitions.
Arrays StatsOf(absl::Span<const Transition> transitions);

// The caller drives the sampler. It calls Start or chains().Resume, and then chains().Tick and Take
// in any order.
class Sampler {
 public:
  // A wrong name, or a request past the limits, is refused before the target's kernels are built.
  // The host arrays that `options` views must outlive the result.
  static absl::StatusOr<std::unique_ptr<Sampler>> Create(std::shared_ptr<Model> model,
                                                         const SampleOptions& options);

  // Returns the warnings that follow from the options alone, before any draw.
  std::vector<std::string> Warnings() const;

  // Returns the starts that the options give, with a column for each chain and NaN where they give
  // none.
  absl::StatusOr<Matrix> GivenStarts() const;
  absl::Status Start();
  // Hands over the next `count` of the draws that a chain holds.
  absl::Status Take(int chain, int64_t count, DrawSink sink);

  Model& model() const { return *model_; }
  Chains& chains() { return chains_; }
  const Generator& generator() const { return generator_; }
  const ModelTarget& target() const { return target_; }

 private:
  Sampler(std::shared_ptr<Model> model, SampleOptions options, ModelTarget target,
          Generator generator);

  const std::shared_ptr<Model> model_;
  const SampleOptions options_;
  const ModelTarget target_;
  const Generator generator_;
  Chains chains_;
};

}  // namespace gradport::sampling
