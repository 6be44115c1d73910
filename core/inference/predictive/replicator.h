// Draws replicates for one `~` statement.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/predictive/generators.h"
#include "core/inference/predictive/node_values.h"
#include "core/inference/predictive/observations.h"

namespace gradport::inference {

// The device computes the distribution's arguments, and the host draws from it.
class Replicator {
 public:
  // Gives the random numbers for one observation at one point.
  using Streams = absl::FunctionRef<Random(int64_t point, int64_t element)>;

  // Adds the nodes that it needs to `graph`.
  static absl::StatusOr<Replicator> Create(const Observation& observation, FlatGraph& graph);

  // These return, in turn, all the nodes that it ever computes, those whose shapes Measure needs,
  // and those whose values Draw takes.
  NodeValues::Nodes AllNodes() const;
  NodeValues::Nodes MeasuredNodes() const;
  NodeValues::Nodes DrawnNodes() const;

  // Call this before type() or Draw.
  void Measure(const std::map<int, Shape>& shapes);
  const ArrayType& type() const { return type_; }

  // Draws for the first `points` rows of `flat`. `at_flat` has the values of DrawnNodes at all its
  // rows.
  absl::StatusOr<HostArray> Draw(const NodeValues& values, const HostView& flat,
                                 const NodeValues::Arrays& at_flat, int64_t points,
                                 Streams streams) const;

 private:
  struct Operand {
    int node = 0;
    int event_rank = 0;
    int64_t event_size = 1;
    Shape strides;  // In elements, along each axis of the observations. 0 where it is broadcast.
  };

  Replicator(const Observation& observation, const Generator& generator)
      : observation_(observation), generator_(&generator) {}

  absl::StatusOr<HostArray> Finished(absl::Span<const double> drawn, int64_t points) const;

  Observation observation_;
  const Generator* generator_;
  std::string place_;
  std::vector<Operand> operands_;  // The generator's arguments, and then any lower and upper limit.
  int density_ = 0;  // The node of the log density, which has one element for each observation.
  int left_ = 0;     // The node of the left side, or a stand-in with the same trailing axes.
  std::optional<int> log_mass_;  // Of a truncated distribution: see truncation.h.

  Shape observations_;
  ArrayType type_;
};

}  // namespace gradport::inference
