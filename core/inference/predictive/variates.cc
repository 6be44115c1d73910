// Devroye (1986), Non-Uniform Random Variate Generation, has the methods for counts.
#include "core/inference/predictive/variates.h"

#include <cmath>
#include <numbers>

namespace gradport::inference {
namespace {

// Up to this many events are drawn one at a time.
constexpr double kFewEvents = 24;

}  // namespace

// Marsaglia and Tsang (2000).
double DrawLogGamma(Random& random, double shape) {
  if (shape <= 0 || !std::isfinite(shape)) return NAN;
  const double shrinkage = shape < 1 ? random.Exponential() / shape : 0;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double z = random.Normal();
    const double step = z / (3 * std::sqrt(d));
    if (step <= -1) continue;
    const double log_cube = 3 * std::log1p(step);
    if (-random.Exponential() < z * z / 2 + d * (log_cube - std::expm1(log_cube)))
      return std::log(d) + log_cube - shrinkage;
  }
}

double DrawGamma(Random& random, double shape) { return std::exp(DrawLogGamma(random, shape)); }

double DrawBeta(Random& random, double alpha, double beta) {
  const double first = DrawLogGamma(random, alpha);
  return 1 / (1 + std::exp(DrawLogGamma(random, beta) - first));
}

// Each trial is a uniform number. The middle one of them in order is a beta, and it settles all
// those on one side of it.
double DrawBinomial(Random& random, double trials, double chance) {
  if (trials < 0 || trials - std::floor(trials) != 0) return NAN;
  if (chance < 0 || chance > 1 || std::isnan(chance)) return NAN;
  if (chance == 0 || chance == 1) return chance * trials;
  double successes = 0;
  while (trials > kFewEvents) {
    const double rank = std::floor(trials / 2) + 1;
    const double middle = DrawBeta(random, rank, trials + 1 - rank);
    if (middle < chance) {
      successes += rank;
      trials -= rank;
      chance = (chance - middle) / (1 - middle);
    } else {
      trials = rank - 1;
      chance /= middle;
    }
  }
  for (int trial = 0; trial < trials; ++trial) successes += random.Uniform() < chance ? 1 : 0;
  return successes;
}

// Counts the events of a process of rate 1 before the time `mean`. The time of an event is a gamma.
double DrawPoisson(Random& random, double mean) {
  if (mean < 0 || !std::isfinite(mean)) return NAN;
  double events = 0;
  while (mean > kFewEvents) {
    const double skipped = std::floor(0.875 * mean);
    const double time = DrawGamma(random, skipped);
    if (time >= mean) return events + DrawBinomial(random, skipped - 1, mean / time);
    events += skipped;
    mean -= time;
  }
  const double least = std::exp(-mean);
  double product = random.Uniform();
  while (product > least) {
    ++events;
    product *= random.Uniform();
  }
  return events;
}

// By rejection from a uniform or, as sin(x / 2) >= x / pi up to pi, from a normal.
double DrawVonMises(Random& random, double kappa) {
  using std::numbers::pi;
  if (!(kappa >= 0)) return NAN;
  if (std::isinf(kappa)) return 0;
  const bool wide = kappa < 1;
  while (true) {
    const double z = wide ? 0 : random.Normal();
    const double angle = wide ? pi * (2 * random.Uniform() - 1) : z * pi / (2 * std::sqrt(kappa));
    const double sine = std::sin(angle / 2);
    if (std::abs(angle) <= pi && random.Exponential() > 2 * (kappa * sine * sine) - z * z / 2)
      return angle;
  }
}

}  // namespace gradport::inference
