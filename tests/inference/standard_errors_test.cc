// Fits whose Hessian is nearly singular, beside equivalent ones whose Hessian is not.

#include <gmock/gmock.h>

#include <random>

#include "core/inference/minimize.h"
#include "tests/inference/regressions.h"

namespace gradport::inference {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Solution Solve(const Family& family, const Table& table, const SearchOptions& options) {
  return Minimize(Regression(family, table), Drawn(table.x.cols() + family.has_scale), options)
      .value();
}

// A polynomial in time, beside two ordinary columns.
struct Trend {
  const char* name;
  double middle;
  double reach;
  int degree;
  bool needs_dense = false;
};

constexpr Trend kTrends[] = {{"years", 2008, 12, 2},           {"years", 2008, 12, 3},
                             {"years", 1990, 30, 4},           {"seconds", 1.7e9, 6, 1},
                             {"seconds", 1.7e9, 600, 1},       {"seconds", 1.7e9, 86'400, 2, true},
                             {"seconds", 1.7e9, 3e6, 3, true}, {"milliseconds", 1.7e12, 5'000, 1},
                             {"nanoseconds", 1.7e18, 6e10, 1}};

// With time from -1 to 1, and as it was recorded. The last three coefficients mean the same.
std::pair<Table, Table> MakeTrend(const Trend& trend, const Family& family, int seed) {
  const int rows = 60 << (seed % 3);
  Table centred = MakeTable(rows, trend.degree + 3, seed);
  Table raw = centred;
  std::mt19937_64 random(seed + 1000);
  for (int i = 0; i < rows; ++i) {
    const double time =
        std::round(trend.middle + trend.reach * std::uniform_real_distribution(-1.0, 1.0)(random));
    for (int power = 1; power <= trend.degree; ++power) {
      raw.x(i, power) = std::pow(time, power);
      centred.x(i, power) = std::pow((time - trend.middle) / trend.reach, power);
    }
    const double eta = 0.3 * centred.x.row(i).sum() + 0.5 * centred.x(i, trend.degree);
    centred.y[i] = &family == &kNormal ? 20 + eta + std::normal_distribution(0.0, 0.3)(random)
                   : &family == &kPoisson
                       ? std::poisson_distribution(3 * std::exp(eta))(random)
                       : std::bernoulli_distribution(1 / (1 + std::exp(-eta)))(random);
  }
  raw.y = centred.y;
  return {centred, raw};
}

void ForEachTrend(const std::function<void(const Trend&, const Family&, int seed)>& check) {
  for (const Trend& trend : kTrends) {
    for (const auto& [name, family] :
         {std::pair("normal", &kNormal), {"logistic", &kLogistic}, {"Poisson", &kPoisson}}) {
      for (int seed = 0; seed < 2; ++seed) {
        SCOPED_TRACE(testing::Message() << name << ", degree " << trend.degree << " in "
                                        << trend.reach << " " << trend.name << ", seed " << seed);
        check(trend, *family, seed);
      }
    }
  }
}

// Each test runs with a dense Hessian, and with products alone.
class Trends : public testing::TestWithParam<int64_t> {};
INSTANTIATE_TEST_SUITE_P(DenseOrNot, Trends, testing::Values(1000, 0));

TEST_P(Trends, TheOriginOfTimeDoesNotMatter) {
  ForEachTrend([](const Trend& trend, const Family& family, uint64_t seed) {
    if (trend.needs_dense && GetParam() == 0) return;
    const auto [centred, raw] = MakeTrend(trend, family, seed);
    const Solution right = Solve(family, centred, {});
    const Solution found = Solve(family, raw, {.seed = seed, .max_hessian_size = GetParam()});
    ASSERT_EQ(right.outcome, Outcome::kConverged);
    ASSERT_EQ(found.outcome, Outcome::kConverged);
    for (int j = trend.degree; j < right.point.x.size(); ++j) {
      const double unit = j == trend.degree ? std::pow(trend.reach, j) : 1;
      const double error = ErrorsOf(right)[j];
      EXPECT_NEAR(found.point.x[j] * unit, right.point.x[j],
                  (GetParam() > 0 ? 1e-3 : 0.05) * error);
      if (GetParam() == 0) continue;
      EXPECT_NEAR(ErrorsOf(found)[j] * unit, error, 1e-4 * error);
    }
  });
}

TEST_P(Trends, ARedundantColumnBesideThemIsSingular) {
  ForEachTrend([](const Trend& trend, const Family& family, uint64_t seed) {
    auto [centred, raw] = MakeTrend(trend, family, seed);
    // Age beside the year, or a column in other units.
    raw.x.col(trend.degree + 2) =
        seed % 2 == 0 ? centred.x.col(1) : Vector(0.3 * raw.x.col(trend.degree + 1));
    EXPECT_EQ(Solve(family, raw, {.seed = seed, .max_hessian_size = GetParam()}).outcome,
              Outcome::kSingular);
  });
}

TEST(StandardErrors, ColumnsThatDifferOnlyByRoundingAreSuspects) {
  Table table = MakeTable(200, 4, 0);
  EXPECT_THAT(Solve(kLogistic, table, {}).suspects, IsEmpty());
  table.x.col(3) = table.x.col(2).cast<float>().cast<double>();
  EXPECT_THAT(Solve(kLogistic, table, {}).suspects, ElementsAre(2, 3));
}

TEST(StandardErrors, ASeparatedLevelLeavesThoseOfAFitWithoutItsRows) {
  constexpr int kSeparated = 9;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Family& family = seed % 3 == 0 ? kPoisson : kLogistic;
    const bool is_reference = seed % 2 == 1;
    Table table = MakeTable(200, 4, seed);
    if (seed % 4 > 1) table.x.col(2).array() += 2000;
    table.x.col(3).setConstant(is_reference);
    table.x.col(3).head(kSeparated).setConstant(!is_reference);
    table.y.head(kSeparated).setConstant(seed % 3 == 1);
    const int64_t rest = table.y.size() - kSeparated;
    const Solution right =
        Solve(family, {table.x.bottomLeftCorner(rest, 3), table.y.tail(rest)}, {});

    const Solution found = Solve(family, table, {.seed = seed});
    EXPECT_EQ(found.outcome, Outcome::kRunsAway);
    EXPECT_EQ(found.uncertainty.loose.cols(), is_reference ? 2 : 1);
    if (found.uncertainty.loose.size() == 0) continue;
    for (int j = is_reference ? 1 : 0; j < 3; ++j) {
      const double error = ErrorsOf(right)[j];
      EXPECT_NEAR(found.point.x[j], right.point.x[j], 1e-5 * error);
      EXPECT_NEAR(ErrorsOf(found)[j], error, 1e-5 * error);
    }
  }
}

TEST(StandardErrors, CompleteSeparationLeavesNone) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Table table = MakeTable(60, 4, seed);
    table.y = (table.x.col(1).array() > 0.3).cast<double>();
    EXPECT_EQ(Solve(kLogistic, table, {.seed = seed}).uncertainty.root.size(), 0) << seed;
  }
}

}  // namespace
}  // namespace gradport::inference
