// The Kalman filter and smoother of a linear Gaussian state-space model, as loops in the graph.
#pragma once

#include "core/library/series.h"

namespace gradport {

// The state x has n elements. It starts as normal(start, start_spread), and at each row becomes
// move @ x plus noise. That row of y is then look @ x plus noise.
struct StateSpace {
  Value y;  // [rows, p], with NaN where a measurement is missing.
  Series series;
  Value move, move_noise;     // [n, n] and [n, n]
  Value look, look_noise;     // [p, n] and [p, p]
  Value start, start_spread;  // [n] and [n, n]
};

// One for each series.
Value KalmanLogLikelihood(const StateSpace& model);

// The state's mean and covariance at each row, given the whole of its series. `series_of_row`
// numbers each row's series in the order of the IDs. It is needed only if the series have an axis.
Value SmoothedMeans(const StateSpace& model);
Value SmoothedCovariances(StateSpace model, Value series_of_row);

}  // namespace gradport
