// The draws follow the target.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

#include "tests/sampler/host_target.h"

namespace gradport::sampling {
namespace {

using inference::Random;

// `precision` keeps a chain that mixes badly from passing by a large standard error.
void ExpectMean(const Statistics& found, double exact, double precision) {
  EXPECT_NEAR(found.mean, exact, 4 * found.mcse);
  EXPECT_LT(found.mcse, precision);
  EXPECT_LT(found.r_hat, 1.01);
}

double StepsADraw(const Sampled& sampled) {
  double steps = 0;
  for (const auto& chain : sampled.transitions) {
    for (const Transition& transition : chain) steps += static_cast<double>(transition.n_steps);
  }
  return steps / static_cast<double>(sampled.settings.chains * sampled.settings.kept());
}

// Long steps give a path's points unequal weights, so a wrong choice among them shows.
TEST(ClosedForms, ALogGammaWithLongAndShortSteps) {
  const HostTarget target(1, [](const Vector& x, Vector& gradient) {
    gradient[0] = 2 - std::exp(x[0]);
    return 2 * x[0] - std::exp(x[0]);
  });
  for (const double target_accept : {0.5, 0.8, 0.97}) {
    SCOPED_TRACE(target_accept);
    const Sampled found =
        RunChains(target, {.draws = 50'000, .target_accept = target_accept}).value();
    ExpectMean(found.Of([](const double* x) { return x[0]; }), 1 - std::numbers::egamma, 0.006);
    ExpectMean(found.Of([](const double* x) { return std::exp(x[0]); }), 2, 0.01);
    ExpectMean(found.Of([](const double* x) { return x[0] < -1; }),
               1 - (1 + 1 / std::numbers::e) * std::exp(-1 / std::numbers::e), 0.002);
  }
}

TEST(ClosedForms, NormalsOfScalesFarApartAndFarFromTheStart) {
  const Vector scales = Vector{{1e-6, 1e-3, 1, 1e3, 1e6}}, means = Vector{{1, -50, 1e3, 0, 1e7}};
  const Matrix precision = scales.array().square().inverse().matrix().asDiagonal();
  const Sampled found = RunChains(Normal(means, precision), {.draws = 4000}).value();
  for (int k = 0; k < scales.size(); ++k) {
    const auto score = [&](const double* x) { return (x[k] - means[k]) / scales[k]; };
    ExpectMean(found.Of(score), 0, 0.01);
    ExpectMean(found.Of([&](const double* x) { return std::pow(score(x), 2); }), 1, 0.025);
  }
  EXPECT_LT(StepsADraw(found), 8);
  EXPECT_THAT(found.Warnings(), testing::IsEmpty());
}

TEST(ClosedForms, HeavyTails) {
  const HostTarget student(3, [](const Vector& x, Vector& gradient) {
    gradient = -3 * x.array() / (2 + x.array().square());
    return -1.5 * (2 + x.array().square()).log().sum();
  });
  const Sampled found = RunChains(student, {.draws = 10'000}).value();
  for (const double cut : {0.0, 1.0, 4.0}) {
    ExpectMean(found.Of([&](const double* x) { return x[1] < cut; }),
               0.5 + cut / std::sqrt(2 + cut * cut) / 2, 0.005);
  }
}

// Every pair of elements has this correlation.
HostTarget Correlated(int64_t size, double correlation) {
  const double shared = correlation / (1 + static_cast<double>(size - 1) * correlation);
  return {size, [=](const Vector& x, Vector& gradient) {
            gradient = (shared * x.sum() - x.array()) / (1 - correlation);
            return gradient.dot(x) / 2;
          }};
}

TEST(ClosedForms, ALowRankMetricNeedsFewerGradientsForCorrelatedNormals) {
  // The second has more elements than a metric has draws and gradients.
  for (const int64_t size : {5, 300}) {
    SCOPED_TRACE(size);
    const HostTarget target = Correlated(size, 0.99);
    const Sampled found = RunChains(target, {.chains = 2, .draws = 2000, .low_rank = true}).value();
    ExpectMean(found.Of([](const double* x) { return x[0] * x[1]; }), 0.99, 0.05);
    ExpectMean(found.Of([](const double* x) { return std::pow(x[2] - x[3], 2); }), 0.02, 0.001);
    const auto efficiency = [](const Sampled& sampled) {
      return sampled.Of([](const double* x) { return x[0]; }).ess_bulk / StepsADraw(sampled);
    };
    const Sampled diagonal = RunChains(target, {.chains = 2, .draws = 2000}).value();
    EXPECT_GT(efficiency(found), 5 * efficiency(diagonal));
  }
}

// Without the tests between subtrees, some step sizes go round and round until the greatest depth.
TEST(Trajectories, EndWithinOneTurnOfACircle) {
  const HostTarget target = StandardNormal(200);
  const Metric metric = {.scale = Vector::Ones(200)};
  Batch batch = {Matrix(200, 1), Vector(1), Matrix(200, 1), Matrix(0, 1)};
  for (int trial = 0; trial < 300; ++trial) {
    Random random(1, Random::Purpose::kStart, 0, trial);
    for (double& element : batch.x.col(0)) element = random.Normal();
    ASSERT_TRUE(target.Evaluate(batch).ok());
    Position start;
    batch.CopyTo(0, start);
    const double step = 0.05 + 0.003 * trial;
    Trajectory trajectory;
    trajectory.Begin(start, metric, {.step_size = step, .max_depth = 10}, random);
    do {
      trajectory.Propose(metric, batch, 0);
      ASSERT_TRUE(target.Evaluate(batch).ok());
    } while (!trajectory.Receive(metric, batch, 0));
    const double length = step * static_cast<double>(trajectory.transition().n_steps);
    EXPECT_LT(length, 2.5 * std::numbers::pi) << step;
  }
}

// mu ~ normal(0, 1), log tau ~ normal(0, 1 / 2), z ~ normal(0, 1), y ~ normal(mu + tau z, 1), with
// x = (mu, log tau, z).
double Schools(const Vector& y, const Vector& x, Vector& gradient) {
  const double tau = std::exp(x[1]);
  const Vector z = x.tail(y.size()), residuals = y.array() - x[0] - tau * z.array();
  gradient << residuals.sum() - x[0], tau * residuals.dot(z) - 4 * x[1], tau * residuals - z;
  return -(x[0] * x[0] + 4 * x[1] * x[1] + z.squaredNorm() + residuals.squaredNorm()) / 2;
}

// Talts et al. (2018): if data come from the prior, the truth is as likely to have any rank among
// the posterior's draws as any other.
TEST(Calibration, TheTruthHasUniformRanksInAHierarchicalModel) {
  constexpr int kGroups = 5, kSize = kGroups + 2, kRanks = 10, kTrials = 1500, kThin = 8;
  std::array<std::array<double, kRanks>, kSize + 1> counts = {};  // The last is of the density.
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    Random random(7, Random::Purpose::kReplicate, 0, trial);
    Vector truth(kSize), y(kGroups), unused(kSize);
    for (double& element : truth) element = random.Normal();
    truth[1] /= 2;
    for (int k = 0; k < kGroups; ++k) {
      y[k] = truth[0] + std::exp(truth[1]) * truth[2 + k] + random.Normal();
    }
    const HostTarget target(kSize, std::bind_front(Schools, y));
    const Settings settings = {
        .chains = 1, .warmup = 100, .draws = kThin * (kRanks - 1), .thin = kThin, .seed = trial};
    const Sampled found = RunChains(target, settings).value();
    std::array<int, kSize + 1> ranks = {};
    for (int draw = 0; draw < kRanks - 1; ++draw) {
      for (int k = 0; k < kSize; ++k) ranks[k] += found.flat[0][draw * kSize + k] < truth[k];
      ranks[kSize] += found.transitions[0][draw].lp < Schools(y, truth, unused);
    }
    for (int k = 0; k <= kSize; ++k) ++counts[k][ranks[k]];
  }
  constexpr double kExpected = 1.0 * kTrials / kRanks;
  for (int k = 0; k <= kSize; ++k) {
    double chi_square = 0;
    for (const double count : counts[k]) chi_square += std::pow(count - kExpected, 2) / kExpected;
    EXPECT_LT(chi_square, 27.88) << k;  // One chance in a thousand, with 9 degrees of freedom.
  }
}

TEST(WarmUp, OfAnyLengthLeavesAStepSizeThatWorks) {
  const HostTarget target = Normal(Vector::Zero(10), 1e4 * Matrix::Identity(10, 10));
  for (const int64_t warmup : {1, 2, 5, 10, 13, 14, 15, 20, 30, 50, 100, 150}) {
    SCOPED_TRACE(warmup);
    const Sampled found = RunChains(target, {.warmup = warmup, .draws = 300}).value();
    for (const auto& chain : found.transitions) {
      double acceptance = 0;
      for (const Transition& transition : chain) acceptance += transition.acceptance_rate / 300;
      EXPECT_GT(acceptance, 0.5);
      EXPECT_EQ(chain.front().step_size, chain.back().step_size);
    }
    EXPECT_LT(StepsADraw(found), 64);
  }
}

TEST(WarmUp, ReachesTheWantedAcceptanceRateEvenFromTheMode) {
  for (const double wanted : {0.6, 0.8, 0.95}) {
    const Sampled found =
        RunChains(StandardNormal(50), {.target_accept = wanted}, Matrix::Zero(50, 4)).value();
    double acceptance = 0;
    for (const auto& chain : found.transitions) {
      for (const Transition& transition : chain) acceptance += transition.acceptance_rate / 4000;
    }
    EXPECT_NEAR(acceptance, wanted, 0.05);
  }
}

}  // namespace
}  // namespace gradport::sampling
