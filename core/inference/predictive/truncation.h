// Draws from a truncated distribution by inverting its cdf. That takes 65 runs on the device, so it
// is only for limits that hold too little mass to draw until a number lies between them.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/inference/predictive/node_values.h"
#include "core/inference/predictive/observations.h"

namespace gradport::inference {

// Adds a node for the log mass between two inputs, and returns its position.
int AddLogMass(const Observation& observation, FlatGraph& graph);

struct Quantile {
  int64_t position = 0;  // Among all the points' observations.
  double above = 0;      // The limits. The first is not included.
  double up_to = 0;
  double share = 0;  // Of the mass between them.
};

// Sets each quantile's position in `drawn`, to NaN if its limits hold no mass. `observations` is
// their shape at one point.
absl::Status FindQuantiles(const NodeValues& values, int log_mass, const HostView& flat,
                           const Shape& observations, absl::Span<const Quantile> quantiles,
                           absl::Span<double> drawn);

}  // namespace gradport::inference
