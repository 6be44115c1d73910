// Computes, for each posterior draw, the log likelihood of each observation and a replicate of it.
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

// It covers each `~` whose left side is data. It is thread-safe.
class Predictive {
 public:
  struct Options {
    bool log_likelihood = false;
    bool replicates = false;
    uint64_t seed = 0;
  };
  // A draw's replicates depend only on this and the random seed, and not on the batch that the draw
  // comes in.
  struct DrawId {
    int64_t chain = 0;
    int64_t draw = 0;
  };
  // The keys are the names of the left sides; see Observation::name.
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

  // The types of one draw's results. They are empty unless the options ask for them.
  const Types& log_likelihood_types() const { return log_likelihood_types_; }
  const Types& replicate_types() const { return replicate_types_; }

  // `flat` has a row for each of `draws`, and so has each result.
  absl::StatusOr<Results> Run(absl::Span<const double> flat, absl::Span<const DrawId> draws) const;

  // Returns the left sides, except those that new rows lack.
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
  NodeValues::Nodes computed_;           // The nodes that the device computes for each draw.
  int64_t batch_size_ = 1;
  Types log_likelihood_types_;
  Types replicate_types_;
};

}  // namespace gradport::inference
