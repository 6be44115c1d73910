# A level that drifts and is measured with noise, by the Kalman filter. y may be missing in any row.
# To forecast, fit the series, and then predict on the series followed by rows whose y is missing.
data y
param drift <lower=0>, noise <lower=0>            # Standard deviations.

for i in range(len(y)) {
  state level = 0, variance = 1e8                 # Next to nothing is known at the start.
  ahead = variance + drift**2

  # y[i], given the rows before it. A 95% interval for it is forecast +- 1.96 * forecast_sd.
  output forecast = level
  output forecast_sd = sqrt(ahead + noise**2)
  seen = ~isnan(y[i])
  target += where(seen, normal_lpdf(y[i], forecast, forecast_sd), 0)

  # The level, given this row too.
  output filtered = where(seen, level + ahead / forecast_sd**2 * (y[i] - level), level)
  output filtered_variance = where(seen, ahead * noise**2 / forecast_sd**2, ahead)
  next level = filtered, variance = filtered_variance
}
