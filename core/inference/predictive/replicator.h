// Draws replicated data for one observation.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/inference/predictive/generators.h"
#include "core/inference/predictive/node_values.h"
#include "core/inference/predictive/observations.h"

namespace gradport::inference {

// The device computes the distribution's settings, and the host draws from it.
class Replicator {
 public:
  // The stream of one element at one point.
  using Streams = absl::FunctionRef<Random(int64_t point, int64_t element)>;

  // Adds the nodes that it needs to `graph`.
  static absl::StatusOr<Replicator> Create(const Observation& observation, FlatGraph& graph);

  // All that it ever asks for, those that Measure needs the shapes of, and those that Draw takes.
  NodeValues::Nodes AllNodes() const;
  NodeValues::Nodes MeasuredNodes() const;
  NodeValues::Nodes DrawnNodes() const;

  // It comes before the calls below.
  void Measure(const std::map<int, Shape>& shapes);
  const ArrayType& type() const { return type_; }

  // `at_flat` are the values of DrawnNodes. It draws for the first `points` rows of `flat`.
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
  std::vector<Operand> operands_;  // The generator's settings, then any lower and upper limit.
  int density_ = 0;                // It has one element for each observation.
  int left_ = 0;                   // Or a stand-in with the same last axes.
  std::optional<int> log_mass_;    // Of a truncated distribution: see truncation.h.

  Shape observations_;
  ArrayType type_;
};

}  // namespace gradport::inference
