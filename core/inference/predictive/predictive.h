// What each posterior draw says of the observations: how likely each is, and a replicate of it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/predictive/node_values.h"
#include "core/inference/predictive/observations.h"
#include "core/inference/predictive/replicator.h"
#include "core/model/model.h"

namespace gradport::inference {

// For each `~` whose left side is data. Thread-safe.
class Predictive {
 public:
  struct Options {
    bool log_likelihood = false;
    bool replicates = false;
    uint64_t seed = 0;
  };
  // With the seed, it decides a draw's replicates, whatever batch the draw comes in.
  struct DrawId {
    int64_t chain = 0;
    int64_t draw = 0;
  };
  // Each by the name of the left side.
  using Types = std::map<std::string, ArrayType>;
  using Arrays = std::map<std::string, HostArray>;
  struct Results {
    Arrays log_likelihood;
    Arrays replicates;
  };

  // `model` may be over new rows, which need the left sides only for `log_likelihood`. The host
  // arrays of `inputs` must outlive the result.
  static absl::StatusOr<Predictive> Create(Model& model,
                                           const std::map<std::string, Argument>& inputs,
                                           const Options& options);

  // Of one draw. Empty when the options do not ask for them.
  const Types& log_likelihood_types() const { return log_likelihood_types_; }
  const Types& replicate_types() const { return replicate_types_; }

  // `flat` has a row for each of `draws`, and so has each result.
  absl::StatusOr<Results> Run(absl::Span<const double> flat, absl::Span<const DrawId> draws) const;

  // The left sides that the model's data has.
  absl::StatusOr<Arrays> Observed() const;

 private:
  Predictive(NodeValues values, const Options& options)
      : values_(std::move(values)), options_(options) {}

  absl::Status RunBatch(absl::Span<const double> flat, absl::Span<const DrawId> draws,
                        Results& results) const;

  NodeValues values_;
  Options options_;
  std::vector<Observation> observations_;
  std::vector<Replicator> replicators_;  // One for each observation, or none.
  NodeValues::Nodes computed_;           // For each draw.
  int64_t batch_size_ = 1;
  Types log_likelihood_types_;
  Types replicate_types_;
};

}  // namespace gradport::inference
