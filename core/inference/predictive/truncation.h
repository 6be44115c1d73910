// Draws from a truncated distribution by inverting its cdf. That takes 65 runs on the device. So it
// is used only when the limits hold so little mass that repeated draws fail to land between them.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/inference/predictive/node_values.h"
#include "core/inference/predictive/observations.h"

namespace gradport::inference {

// Adds a node for the log probability between two limits, which are new inputs. Returns the node's
// position.
int AddLogMass(const Observation& observation, FlatGraph& graph);

struct Quantile {
  int64_t position = 0;  // The observation's position, counting through all points.
  double above = 0;      // The lower limit, which is not included. `up_to` is the upper one.
  double up_to = 0;
  // The share of the probability between the limits that lies below the quantile.
  double share = 0;
};

// Writes each quantile to its position in `drawn`, or NaN if its limits hold no probability.
// `observations` is the shape of the observations at one point.
absl::Status FindQuantiles(const NodeValues& values, int log_mass, const HostView& flat,
                           const Shape& observations, absl::Span<const Quantile> quantiles,
                           absl::Span<double> drawn);

}  // namespace gradport::inference
