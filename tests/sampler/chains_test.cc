// The chains share ticks, but nothing else, and their bits repeat.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <set>

#include "tests/sampler/host_target.h"

namespace gradport::sampling {
namespace {

// Its last bits depend on the modes that come in, as those of an inner solve do.
class WarmStarted final : public HostTarget {
 public:
  WarmStarted() : HostTarget(Normal(Vector{{1, 2, 3}}, Matrix{{2, 1, 0}, {1, 1, 0}, {0, 0, 50}})) {}

  int64_t modes_size() const final { return 1; }
  absl::Status Evaluate(Batch& batch) const final {
    GP_RETURN_IF_ERROR(HostTarget::Evaluate(batch));
    for (int64_t k = 0; k < batch.x.cols(); ++k) {
      const double guess = std::exchange(batch.modes(0, k), batch.x(0, k));
      cold_starts += std::isnan(guess);
      if (!std::isnan(guess)) batch.gradient(0, k) += 1e-9 * guess;
    }
    return absl::OkStatus();
  }

  mutable int cold_starts = 0;
};

TEST(Chains, TheSameSeedGivesTheSameBitsAndNoTwoChainsAreAlike) {
  const WarmStarted target;
  Settings settings = {.chains = 256, .warmup = 30, .draws = 10, .seed = 5};
  const Sampled first = RunChains(target, settings).value();
  EXPECT_EQ(target.cold_starts, 8 * 256);  // Only the candidates for a start.
  EXPECT_EQ(RunChains(target, settings).value().flat, first.flat);
  ++settings.seed;
  std::set<double> last_numbers;
  for (const Sampled& sampled : {first, RunChains(target, settings).value()}) {
    for (const std::vector<double>& chain : sampled.flat) last_numbers.insert(chain.back());
  }
  EXPECT_EQ(last_numbers.size(), 512);
}

TEST(Chains, NoneWaitsForAnothersTree) {
  const WarmStarted target;
  const Settings settings = {.chains = 16, .warmup = 90, .draws = 300};
  Chains chains(target, settings);
  ASSERT_TRUE(chains.Start(RandomStarts(target, settings)).ok());
  target.ticks = 0;
  while (!chains.finished()) ASSERT_TRUE(chains.Tick().ok());
  int64_t most = 0;
  for (int k = 0; k < settings.chains; ++k) most = std::max(most, chains[k].tally().gradients);
  EXPECT_EQ(target.ticks, most);
  EXPECT_EQ(RunChains(target, {.chains = 1, .warmup = 90, .draws = 300}).value().flat[0],
            chains[0].kept().flat);
}

TEST(Chains, ThinningKeepsEveryFewthDraw) {
  const HostTarget target = StandardNormal(1);
  const Sampled all = RunChains(target, {.chains = 1, .warmup = 20, .draws = 8}).value();
  const Sampled some =
      RunChains(target, {.chains = 1, .warmup = 20, .draws = 8, .thin = 3}).value();
  EXPECT_EQ(some.flat[0], (std::vector{all.flat[0][0], all.flat[0][3], all.flat[0][6]}));
}

TEST(Chains, GoOnFromCheckpointsAtAnyTickWithTheSameBits) {
  const WarmStarted target;
  for (const bool low_rank : {false, true}) {
    const Settings settings = {.chains = 3, .warmup = 300, .draws = 60, .low_rank = low_rank};
    auto chains = std::make_unique<Chains>(target, settings);
    ASSERT_TRUE(chains->Start(RandomStarts(target, settings)).ok());
    Sampled resumed = {.settings = settings};
    // A checkpoint forgets the trajectories that are under way, so some stretches must be long.
    for (int round = 0; !chains->finished(); ++round) {
      for (int tick = 0; tick < 1 << (round % 8); ++tick) ASSERT_TRUE(chains->Tick().ok());
      if (round % 5 == 0) resumed.TakeFrom(*chains);
      const std::string checkpoint = chains->Checkpoint();
      chains = std::make_unique<Chains>(target, settings);
      ASSERT_TRUE(chains->Resume(checkpoint));
    }
    resumed.TakeFrom(*chains);
    const Sampled straight = RunChains(target, settings).value();
    EXPECT_EQ(resumed.flat, straight.flat);
    EXPECT_EQ(resumed.total.gradients, straight.total.gradients);
  }
}

TEST(Chains, RefuseACheckpointThatIsCutShortOrOfOtherSizes) {
  const HostTarget target = StandardNormal(2), larger = StandardNormal(3);
  Chains chains(target, {});
  ASSERT_TRUE(chains.Start(RandomStarts(target, {})).ok());
  const std::string checkpoint = chains.Checkpoint();
  for (size_t size = 0; size < checkpoint.size(); ++size) {
    EXPECT_FALSE(Chains(target, {}).Resume(checkpoint.substr(0, size)));
  }
  EXPECT_FALSE(Chains(larger, {}).Resume(checkpoint));
  EXPECT_FALSE(Chains(target, {.chains = 5}).Resume(checkpoint));
}

TEST(Chains, ReadTheCheckpointsOfEarlierReleases) {
  std::ifstream file(
      "tests/compatibility/sampling_job/state/gradport-jobs/results/a78a4bdfa7f0a111/checkpoint");
  const std::string stored(std::istreambuf_iterator<char>(file), {});
  const HostTarget target = StandardNormal(2);
  Chains chains(target, {.chains = 2, .warmup = 200, .draws = 2000});
  ASSERT_TRUE(chains.Resume(stored.substr(4)));  // A checksum comes first.
  EXPECT_EQ(chains[1].kept().first, 32);
  EXPECT_EQ(chains.slowest(), 232);
  EXPECT_EQ(chains.Checkpoint(), stored.substr(4));
}

TEST(Chains, HoldOnlyABoundedNumberOfDraws) {
  const HostTarget target = StandardNormal(20'000);
  const Settings settings = {.warmup = 0, .max_tree_depth = 1};
  Chains chains(target, settings);
  ASSERT_TRUE(chains.Start(RandomStarts(target, settings)).ok());
  for (int tick = 0; tick < 100; ++tick) ASSERT_TRUE(chains.Tick().ok());
  EXPECT_TRUE(chains.backed_up());
  EXPECT_EQ(chains[0].kept().count(), Chains::kLeastBacklog);
}

// A job takes its last chunk only once the chains have ended.
TEST(Chains, RunToTheirEndWhileTheyHoldAFullLastChunk) {
  const HostTarget target = StandardNormal(20'000);
  const Settings settings = {
      .chains = 2, .warmup = 0, .draws = 2 * Chains::kLeastBacklog, .thin = 2, .max_tree_depth = 1};
  Chains chains(target, settings);
  ASSERT_TRUE(chains.Start(RandomStarts(target, settings)).ok());
  for (int tick = 0; tick < 100; ++tick) ASSERT_TRUE(chains.Tick().ok());
  EXPECT_TRUE(chains.finished());
}

}  // namespace
}  // namespace gradport::sampling
