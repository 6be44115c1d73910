// Summaries of one scalar's draws, as Vehtari et al. (2021) define them and ArviZ computes them.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace gradport::sampling {

inline constexpr std::array kProbabilities = {0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975};

// A statistic that is not defined is NaN. If a draw is not finite, only the mean is given. With
// fewer than four draws a chain, the last four are NaN. A constant, even one with rounding errors,
// has no R-hat or effective sample size.
struct Statistics {
  double mean = NAN;
  double sd = NAN;
  std::array<double, kProbabilities.size()> quantiles = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  double mcse = NAN;  // The Monte Carlo standard error of the mean.
  double r_hat = NAN;
  double ess_bulk = NAN;
  double ess_tail = NAN;

  double median() const { return quantiles[kProbabilities.size() / 2]; }
};

// Summarises any number of scalars that each have `chains` chains of `length` draws.
class Diagnostics {
 public:
  // About the most host memory that it takes for each draw.
  static constexpr int kBytesPerDraw = 200;
  static constexpr int64_t kShortestChain = 4;

  Diagnostics(int chains, int64_t length);

  // `draws` has one chain after another.
  Statistics Of(absl::Span<const double> draws) const;

 private:
  int chains_;
  int64_t length_;
  std::vector<double> scores_;  // The normal quantile of each rank, in steps of a half.
};

// The energy's Bayesian fraction of missing information, for one chain.
double EnergyBfmi(absl::Span<const double> energies);

}  // namespace gradport::sampling
