// Sampling from C++, against a real, private server.
#include "gradport/sampling.h"

#include <map>
#include <numeric>

#include "gradport/client.h"
#include "tests/client/checks.h"

namespace gradport::client {
namespace {

// The posterior of mu is normal(2, 0.5).
class SamplingTest : public ::testing::Test {
 protected:
  static const Model& model() {
    static const Model* const shared =
        new Model(Ok(Ok(Client::StartPrivate())
                         .Compile({.source = "data y; param mu; y ~ normal(mu, 1)",
                                   .data = {{"y", std::vector<double>{0, 1, 3, 4}}}})));
    return *shared;
  }

  SampleRequest request = {.chains = 2, .warmup = 200, .draws = 500, .seed = 3, .flat = true};
};

TEST_F(SamplingTest, GathersDrawsAndLaterGivesTheSameQuantitiesAndSummary) {
  request.quantities = {.log_likelihood = true, .predictive = true};
  const SampleResult found = Ok(model().Sample(request));
  const SampleSummary::Variable& mu = found.summary.variables.at(0);
  EXPECT_TRUE(found.complete);
  EXPECT_NEAR(Ok(To<double>(mu.mean)), 2, 4 * Ok(To<double>(mu.mcse)));
  EXPECT_EQ(found.draws.predictive.at("y").shape(), (Shape{2, 500, 4}));

  const Draws later = Ok(model().Generate(found.draws.flat, request.quantities, {}, request.seed));
  EXPECT_EQ(later.predictive.at("y").bytes(), found.draws.predictive.at("y").bytes());
  EXPECT_EQ(later.log_likelihood.at("y").bytes(), found.draws.log_likelihood.at("y").bytes());
  EXPECT_EQ(later.observed.at("y").shape(), Shape{4});
  EXPECT_EQ(Ok(model().Summarize(found.draws)).variables.at(0).r_hat.bytes(), mu.r_hat.bytes());

  EXPECT_THAT(Error(model().Summarize({.parameters = {{"mu", 1.0}}})), HasSubstr("first two axes"));
  EXPECT_THAT(Error(model().Generate({}, request.quantities)), HasSubstr("SampleRequest::flat"));
}

TEST_F(SamplingTest, StreamsEachChainInOrder) {
  std::map<int, std::string> chains;
  Ok(model().StreamDraws(request, [&](int chain, int64_t first, const Draws& piece) {
    EXPECT_EQ(first * sizeof(double), chains[chain].size());
    chains[chain] += std::string(piece.parameters.at("mu").bytes());
    return true;
  }));
  EXPECT_EQ(chains[0] + chains[1], Ok(model().Sample(request)).draws.parameters.at("mu").bytes());
}

TEST_F(SamplingTest, StoppingKeepsTheDrawsSoFar) {
  request.draws = 1'000'000;
  EXPECT_THAT(Error(model().Sample(request, [](const SampleProgress&) { return false; })),
              HasSubstr("CANCELLED"));

  const SampleResult part = Ok(model().Sample(
      request, [](const SampleProgress& progress) { return progress.finished < 2000; }));
  EXPECT_FALSE(part.complete);
  const absl::Span<const double> mu = part.draws.parameters.at("mu").elements<double>();
  EXPECT_NEAR(Ok(To<double>(part.summary.variables.at(0).mean)),
              std::accumulate(mu.begin(), mu.end(), 0.0) / mu.size(), 1e-12);
}

}  // namespace
}  // namespace gradport::client
