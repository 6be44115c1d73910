// Computes what a user asks of each draw from its flat vector: parameters in natural units,
// outputs, log likelihoods and replicates.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"
#include "core/inference/predictive/predictive.h"
#include "core/inference/sampling/draws.h"

namespace gradport::sampling {

// Quantities in sample.proto gives the meaning of each field.
struct Quantities {
  std::vector<std::string> outputs;
  bool log_likelihood = false;
  bool predictive = false;
  std::shared_ptr<Model> new_rows;
};

// Receives draws. If it returns an error, the work ends with that error.
using DrawSink = absl::FunctionRef<absl::Status(Draws)>;

// A draw's bits do not depend on the draws that come with it. Thread-safe.
class Generator {
 public:
  struct Options {
    std::vector<std::string> parameters;  // Those to give in natural units.
    bool flat = false;
    Quantities quantities;
    uint64_t seed = 0;
    Limit message_bytes;  // For one draw.
  };

  // `model` must outlive this, as must the host arrays that `inputs` views.
  static absl::StatusOr<Generator> Create(Model& model, const inference::NamedArguments& inputs,
                                          const Options& options);

  const Layout& layout() const { return layout_; }
  // Counts the numbers in one draw.
  double elements() const;

  // `flat` has a row for each of a chain's kept draws, from its `first` on. They go to `sink` in
  // chunks of at most about 1 MiB, or of one draw. They have no `stats` or `observed`.
  absl::Status Run(int chain, int64_t first, absl::Span<const double> flat, DrawSink sink) const;
  absl::StatusOr<Arrays> Observed() const;

 private:
  // A query that is prepared for batches of one size.
  struct Batched {
    inference::FlatCall call;
    int64_t points;  // A power of two.
  };

  Generator(const Options& options, int64_t flat_size) : options_(options), flat_size_(flat_size) {}

  absl::Status AddParameters(Model& model, const inference::NamedArguments& inputs);
  absl::Status AddOutputs(Model& model, const inference::NamedArguments& inputs);
  absl::Status AddPredictive(Model& model, const inference::NamedArguments& inputs);

  // The draws that these two take must not span a multiple of `chunk_draws_`.
  absl::StatusOr<Draws> RunChunk(int chain, int64_t first, absl::Span<const double> flat) const;
  absl::StatusOr<Arrays> RunBatch(const Batched& batched, const std::vector<Variable>& variables,
                                  int64_t first, absl::Span<const double> flat) const;

  Options options_;
  int64_t flat_size_;
  Layout layout_;
  // The most draws in a chunk. It is a power of two, and no more than any batch's points.
  int64_t chunk_draws_ = 1;
  // An output that fails at a draw must not take the parameters with it, so these run apart.
  std::optional<Batched> parameters_;
  std::optional<Batched> outputs_;
  std::optional<inference::Predictive> predictive_;
};

}  // namespace gradport::sampling
