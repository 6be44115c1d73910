// Targets and starts that go wrong, and what the sampler says of them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "core/base/interrupt.h"
#include "tests/sampler/host_target.h"

namespace gradport::sampling {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

TEST(Trouble, TheCentredFunnelReportsDivergences) {
  const HostTarget funnel(10, [](const Vector& x, Vector& gradient) {
    const double squares = x.tail(9).squaredNorm(), precision = std::exp(-x[0]);
    gradient << -x[0] / 9 - 4.5 + precision * squares / 2, -precision * x.tail(9);
    return -x[0] * x[0] / 18 - 4.5 * x[0] - precision * squares / 2;
  });
  for (const uint64_t seed : {0, 1, 2}) {
    const Sampled found = RunChains(funnel, {.seed = seed}).value();
    EXPECT_GT(found.total.divergences, 0);
    const std::string count =
        absl::StrCat(found.total.divergences, " of 4000 draws ended in a div");
    EXPECT_THAT(found.Warnings(), Contains(AllOf(HasSubstr(count), HasSubstr("non-centred"))));
    EXPECT_THAT(found.Warnings(), Contains(HasSubstr("E-BFMI is below 0.3")));
  }
}

TEST(Trouble, AnImproperTargetEndsWithAMessage) {
  // Of the second element: level, rising for ever, and levelling off as under separation.
  using Curve = std::pair<double, double> (*)(double);
  const Curve curves[] = {
      [](double) { return std::pair(0.0, 0.0); }, [](double x) { return std::pair(x, 1.0); },
      [](double x) { return std::pair(-std::log1p(std::exp(-x)), 1 / (1 + std::exp(x))); }};
  for (const Curve curve : curves) {
    for (const bool low_rank : {false, true}) {
      const HostTarget target(2, [&](const Vector& x, Vector& gradient) {
        const auto [value, slope] = curve(x[1]);
        gradient << -x[0], slope;
        return value - x[0] * x[0] / 2;
      });
      const absl::StatusOr<Sampled> found = RunChains(target, {.low_rank = low_rank});
      SCOPED_TRACE(absl::StrCat(curve(1).first, " ", low_rank, " ", target.ticks));
      EXPECT_THAT(found.ok() ? found->Warnings()[0] : std::string(found.status().message()),
                  HasSubstr("improper: nothing holds `x[1]` back"));
    }
  }
}

TEST(Trouble, ANanOrInfiniteEnergyIsADivergenceAndNeverADraw) {
  for (const double beyond : {NAN, INFINITY, -INFINITY}) {
    for (const bool in_gradient : {false, true}) {
      const HostTarget half_normal(1, [&](const Vector& x, Vector& gradient) {
        gradient[0] = x[0] < 0 && in_gradient ? beyond : -x[0];
        return x[0] < 0 && !in_gradient ? beyond : -x[0] * x[0] / 2;
      });
      const Sampled found = RunChains(half_normal, {}).value();
      EXPECT_GT(found.total.divergences, 100);
      EXPECT_EQ(found.Of([](const double* x) { return x[0] >= 0; }).mean, 1);
      const Statistics x = found.Of([](const double* x) { return x[0]; });
      EXPECT_NEAR(x.mean, std::sqrt(2 / std::numbers::pi), 4 * x.mcse);
    }
  }
}

TEST(Trouble, SeparateModesShowInRHat) {
  const HostTarget wells(1, [](const Vector& x, Vector& gradient) {
    gradient[0] = 100 * (std::copysign(1, x[0]) - x[0]);
    return -50 * std::pow(std::abs(x[0]) - 1, 2);
  });
  EXPECT_THAT(RunChains(wells, {.chains = 16, .warmup = 200, .draws = 200}).value().Warnings(),
              Contains(HasSubstr("The chains disagree")));
}

// Two normals of 20 elements that no chain can pass between. The second is around 1000.
HostTarget TwoModes(double second_sd, double second_log_mass) {
  return {20, [=](const Vector& x, Vector& gradient) {
            const bool second = x[0] > 500;
            const double sd = second ? second_sd : 1;
            const Vector scores = (x.array() - (second ? 1000 : 0)) / sd;
            gradient = -scores / sd;
            return (second ? second_log_mass : 0) - 20 * std::log(sd) - scores.squaredNorm() / 2;
          }};
}

TEST(Trouble, AChainLeavesAModeOfNoWeightButNotOneOfLowDensity) {
  Matrix starts = Matrix::Zero(20, 4);
  starts.col(2).setConstant(1000);
  const Sampled rescued = RunChains(TwoModes(1, -200), {}, starts).value();
  EXPECT_THAT(rescued.start_warnings, Contains(HasSubstr("1 of the 4 chains lingered")));
  EXPECT_THAT(rescued.Warnings(), testing::IsEmpty());
  EXPECT_NEAR(rescued.Of([](const double* x) { return x[0]; }).mean, 0, 0.1);

  // The first mode's density is lower by a factor of exp(276), but its weight is the same.
  const Sampled left = RunChains(TwoModes(1e-6, 0), {}, starts).value();
  EXPECT_THAT(left.start_warnings, testing::IsEmpty());
  EXPECT_THAT(left.Warnings(), Contains(HasSubstr("The chains disagree")));
}

TEST(Trouble, ShallowTreesAreReported) {
  const Sampled found = RunChains(StandardNormal(100), {.draws = 100, .max_tree_depth = 1}).value();
  EXPECT_EQ(found.total.at_max_tree_depth, 400);
  EXPECT_THAT(found.Warnings(), Contains(HasSubstr("400 of 400 draws reached the max_tree_depth")));
  EXPECT_THAT(found.Warnings(), Contains(HasSubstr("effective sample size is below 400")));
}

TEST(Trouble, AStuckChainIsReportedAndAConstantIsNot) {
  Sampled found = RunChains(StandardNormal(2), {}).value();
  for (std::vector<double>& chain : found.flat) {
    for (size_t k = 0; k < chain.size(); k += 2) chain[k] = 1;
  }
  EXPECT_THAT(found.Warnings(), testing::IsEmpty());
  // Nor is a constant whose rounding differs from chain to chain.
  for (size_t k = 0; k < found.flat[0].size(); k += 2) found.flat[0][k] = std::nextafter(1.0, 0);
  EXPECT_THAT(found.Warnings(), testing::IsEmpty());

  const HostTarget spike(1, [](const Vector& x, Vector& gradient) {
    gradient[0] = 0;
    return x[0] == 0 ? 0 : -INFINITY;
  });
  found = RunChains(spike, {.chains = 2}, Matrix::Zero(1, 2)).value();
  EXPECT_THAT(found.Warnings(), Contains(HasSubstr("chains 0, 1 (counting from 0) never moved")));
  EXPECT_GT(found.transitions[0][0].step_size, 0);
}

TEST(Summarizer, CanBeCancelledWhileItStores) {
  const Layout layout = {.parameters = {{"x", {DType::kFloat64, {}}}}};
  Summarizer summarizer = Summarizer::Create(layout, {.chains = 1}, {}, 100).value();
  int checks = 0;
  const InterruptScope scope(
      [&] { return ++checks > 10 ? absl::CancelledError() : absl::OkStatus(); });
  const HostArray zeros = HostArray::Zeros({DType::kFloat64, {100}});
  EXPECT_TRUE(absl::IsCancelled(summarizer.Add({.count = 100, .parameters = {{"x", zeros}}})));
}

// A normal around `centre`, which exists only within `radius` of it.
HostTarget Island(int64_t size, double centre, double radius) {
  return {size, [=](const Vector& x, Vector& gradient) {
            const Vector scores = 10 * (x.array() - centre) / radius;
            gradient = -10 * scores / radius;
            return scores.lpNorm<Eigen::Infinity>() < 10 ? -scores.squaredNorm() / 2 : NAN;
          }};
}

TEST(Starts, AreFoundInDomainsThatAreSmallOrFarAway) {
  for (const HostTarget& target : {Island(3, 1, 1), Island(30, 0, 0.2), Island(1, 30, 20)}) {
    const absl::StatusOr<Sampled> found = RunChains(target, {.warmup = 200, .draws = 200});
    ASSERT_TRUE(found.ok()) << found.status();
    EXPECT_THAT(found->start_warnings, testing::IsEmpty());
    EXPECT_LT(found->Of([](const double* x) { return x[0]; }).r_hat, 1.05);
  }
}

TEST(Starts, AChainWithoutOneTakesAnothers) {
  const Sampled found = RunChains(Island(1, 0, 1), {.chains = 3}, Matrix{{5, 0.5, -5}}).value();
  EXPECT_THAT(found.start_warnings, Contains(HasSubstr("2 of the 3 chains had no start")));
  EXPECT_NE(found.flat[0], found.flat[1]);
  EXPECT_THAT(found.Warnings(), Not(Contains(HasSubstr("R-hat"))));
}

TEST(Starts, NoneAtAllIsAnError) {
  const HostTarget target = Island(2, 1000, 1);
  EXPECT_THAT(RunChains(target, {}).status().message(), HasSubstr("no chain can start"));
  EXPECT_EQ(RunChains(target, {}, Matrix::Zero(2, 4)).status().message(),
            "at the start: the target is nan");
}

}  // namespace
}  // namespace gradport::sampling
