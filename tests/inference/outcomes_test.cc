// What the optimiser says of easy, badly scaled and hopeless problems.

#include <gmock/gmock.h>

#include <set>

#include "core/inference/minimize.h"
#include "tests/inference/regressions.h"

namespace gradport::inference {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Each test runs with a dense Hessian, and with products alone.
class Outcomes : public testing::TestWithParam<int64_t> {
 protected:
  static Solution Fit(const Objective& objective, const Vector& start, uint64_t seed = 0) {
    return Minimize(objective, start, {.seed = seed, .max_hessian_size = GetParam()}).value();
  }
  static Solution Fit(const Table& table, uint64_t seed = 0) {
    return Fit(Regression(kLogistic, table), Drawn(table.x.cols()), seed);
  }
  static Solution Fit(const Function& function, std::initializer_list<double> start) {
    return Fit(ObjectiveOf(function), Vector::Map(start.begin(), std::ssize(start)));
  }
};
INSTANTIATE_TEST_SUITE_P(DenseOrNot, Outcomes, testing::Values(1000, 0));

constexpr int kSeeds = 10;

TEST_P(Outcomes, TheUnitsOfColumnsDoNotMatter) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const int columns = seed == 0 ? 40 : 7;
    Table table = MakeTable(400, columns, seed);
    const Solution plain = Fit(table, seed);
    Vector units(columns);
    for (int j = 0; j < columns; ++j) units[j] = std::pow(10, (j * 3 + seed) % 7 * 3 - 9);
    table.x *= units.asDiagonal();
    const Solution scaled = Fit(table, seed);

    ASSERT_EQ(plain.outcome, Outcome::kConverged);
    ASSERT_EQ(scaled.outcome, Outcome::kConverged);
    EXPECT_LT((scaled.point.x.cwiseProduct(units) - plain.point.x).norm(), 1e-9);
    ASSERT_EQ(scaled.uncertainty.root.size(), GetParam() > 0 ? columns * columns : 0);
    if (GetParam() == 0) continue;
    const Vector errors = scaled.uncertainty.root.rowwise().norm().cwiseProduct(units);
    EXPECT_LT((errors - plain.uncertainty.root.rowwise().norm()).norm(), 1e-9);
  }
}

TEST_P(Outcomes, TheUnitsAndOffsetOfTheValueDoNotMatter) {
  for (const double unit : {1e-30, 1.0, 1e30}) {
    for (const double offset : {0.0, -1e3, 1e6}) {
      SCOPED_TRACE(testing::Message() << unit << " " << offset);
      const auto valley = [&](const Duals& x) {
        return unit * (offset + 100 * Square(x[1] - Square(x[0])) + Square(1 - x[0]));
      };
      const Solution found = Fit(valley, {-1.2, 1});
      EXPECT_EQ(found.outcome, Outcome::kConverged);
      EXPECT_LT((found.point.x - Vector::Ones(2)).norm(), 1e-7);
    }
  }
}

TEST_P(Outcomes, CompleteSeparationRunsAway) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Table table = MakeTable(60, 4, seed);
    table.y = (table.x.col(1).array() + table.x.col(2).array() > 0.3).cast<double>();
    EXPECT_EQ(Fit(table, seed).outcome, Outcome::kRunsAway) << seed;
  }
}

TEST_P(Outcomes, AGroupWithOneResponseRunsAway) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Table table = MakeTable(200, 4, seed);
    table.x.col(3).setZero();
    table.x.col(3).head(9).setConstant(std::pow(10, seed - 5));
    table.y.head(9).setConstant(seed % 2);
    Solution found = Fit(table, seed);
    EXPECT_EQ(found.outcome, Outcome::kRunsAway);
    EXPECT_THAT(found.suspects, ElementsAre(3));

    // When that group is the reference, the intercept leaves too.
    table.x.col(3) = (table.x.col(3).array() == 0).cast<double>();
    found = Fit(table, seed);
    EXPECT_EQ(found.outcome, Outcome::kRunsAway);
    EXPECT_THAT(found.suspects, ElementsAre(0, 3));
  }
}

TEST_P(Outcomes, CollinearAndEmptyColumnsAreSingular) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Table table = MakeTable(200, 5, seed);
    table.x.col(4) = 1e3 * table.x.col(1) - 300 * table.x.col(2);
    Solution found = Fit(table, seed);
    EXPECT_EQ(found.outcome, Outcome::kSingular);
    EXPECT_THAT(found.suspects, ElementsAre(1, 2, 4));
    EXPECT_EQ(found.uncertainty.root.size(), 0);

    table.x.col(4).setZero();
    found = Fit(table, seed);
    EXPECT_EQ(found.outcome, Outcome::kSingular);
    EXPECT_THAT(found.suspects, ElementsAre(4));
  }
}

TEST_P(Outcomes, NearlyCollinearColumnsConverge) {
  Table table = MakeTable(200, 3, 1);
  const Solution plain = Fit(table);
  table.x.col(1).array() += 1e5;
  const Solution shifted = Fit(table);
  EXPECT_EQ(shifted.outcome, Outcome::kConverged);
  EXPECT_NEAR(shifted.point.x[1], plain.point.x[1], 1e-7);
}

TEST_P(Outcomes, CurvedRidgesAndFlatBottomsAreSingular) {
  EXPECT_EQ(Fit([](const Duals& x) { return 1 + Square(x[0] * x[1] - 3); }, {1, 2}).outcome,
            Outcome::kSingular);
  EXPECT_EQ(Fit([](const Duals& x) { return 1 + Square(Square(x[0] - 2)); }, {7}).outcome,
            Outcome::kSingular);
}

TEST_P(Outcomes, ASaddleIsNeverAMinimum) {
  const auto wells = [](const Duals& x) { return Square(x[0]) + Square(Square(x[1]) - 1); };
  const Solution found = Fit(wells, {0, 0});
  // Only eigenvectors show the way down from a point with no gradient.
  EXPECT_EQ(found.outcome, GetParam() > 0 ? Outcome::kConverged : Outcome::kSingular);
  EXPECT_NEAR(found.point.value, GetParam() > 0 ? 0 : 1, 1e-20);
}

TEST_P(Outcomes, AValueWithoutLimitIsUnbounded) {
  EXPECT_EQ(Fit([](const Duals& x) { return -Square(x[0] - 1); }, {2}).outcome,
            Outcome::kUnbounded);
  EXPECT_EQ(Fit([](const Duals& x) { return x[0] + Square(x[1]); }, {2, 1}).outcome,
            Outcome::kUnbounded);
  EXPECT_EQ(Fit([](const Duals& x) { return -Exp(x[0]); }, {2}).outcome, Outcome::kUnbounded);
}

TEST_P(Outcomes, AFailedPointIsNotAMinimum) {
  const Solution inside = Fit([](const Duals& x) { return x[0] - 1e-3 * Log(x[0]); }, {50});
  EXPECT_EQ(inside.outcome, Outcome::kConverged);
  EXPECT_NEAR(inside.point.x[0], 1e-3, 1e-15);

  const Solution edge = Fit([](const Duals& x) { return Square(x[0]) + 0 * Log(x[0] - 1); }, {5});
  EXPECT_EQ(edge.outcome, Outcome::kStalled);
  EXPECT_EQ(edge.obstacle, "outside the domain");
}

TEST_P(Outcomes, AKinkStalls) {
  const Solution found =
      Fit([](const Duals& x) { return 1 + Abs(x[0] - 0.3) + Square(x[1]); }, {5, 1});
  EXPECT_EQ(found.outcome, Outcome::kStalled);
  EXPECT_NEAR(found.point.x[0], 0.3, 1e-6);
}

TEST(Minimize, StartsAreSeededAndKeepWhatIsGiven) {
  const auto first_point = [](uint64_t seed) {
    HostObjective objective =
        ObjectiveOf([](const Duals& x) { return Square(x[0] * x[1] * x[2] - 1); });
    Vector first;
    objective.evaluate = [&](const Vector& x) {
      first = x;
      return absl::CancelledError("enough");
    };
    EXPECT_EQ(Minimize(objective, Eigen::Vector3d(NAN, 7, NAN), {.seed = seed}).status(),
              absl::CancelledError("enough"));
    return first;
  };
  const Vector start = first_point(1);
  EXPECT_EQ(start[1], 7);
  EXPECT_NE(start[0], 0);
  EXPECT_NE(start[0], start[2]);
  EXPECT_EQ(first_point(1), start);
  EXPECT_NE(first_point(2), start);
}

TEST(Minimize, SeedsReachEitherSign) {
  const HostObjective wells =
      ObjectiveOf([](const Duals& x) { return 1 + Square(Square(x[0]) - 1); });
  std::set<int64_t> found;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    found.insert(std::lround(Minimize(wells, Drawn(1), {.seed = seed})->point.x[0]));
  }
  EXPECT_THAT(found, ElementsAre(-1, 1));
}

TEST(Minimize, ABetterOptimumWithPositiveValuesIsNeverMissed) {
  const HostObjective wells =
      ObjectiveOf([](const Duals& x) { return Square(Square(x[0]) - 1) - 0.1 * x[0]; });
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    EXPECT_GT(Minimize(wells, Drawn(1), {.seed = seed})->point.x[0], 0) << seed;
  }
}

TEST(Minimize, AStartOutsideTheDomainIsAnError) {
  const HostObjective objective =
      ObjectiveOf([](const Duals& x) { return Log(-1 - Square(x[0])); });
  EXPECT_THAT(Minimize(objective, Drawn(1)).status().ToString(),
              HasSubstr("at every start that was tried: outside the domain"));
}

TEST(Minimize, StopsAtTheLimitAndReportsEachIteration) {
  std::vector<int64_t> iterations;
  const auto report = [&](const Progress& progress) { iterations.push_back(progress.iteration); };
  const Solution found =
      Minimize(Regression(kLogistic, MakeTable(100, 4, 0)), Drawn(4), {.max_iterations = 2}, report)
          .value();
  EXPECT_EQ(found.outcome, Outcome::kIterationLimit);
  EXPECT_THAT(iterations, ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace gradport::inference
