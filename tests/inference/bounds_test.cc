// Fits of marginal likelihoods: they have no exact Hessian, and their minimum may be on a bound.

#include <gmock/gmock.h>

#include "core/inference/minimize.h"
#include "core/laplace/differences.h"
#include "tests/inference/regressions.h"

namespace gradport::inference {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

struct GradientsOnly final : Objective {
  explicit GradientsOnly(HostObjective exact) : exact(std::move(exact)) {}

  absl::StatusOr<Point> Evaluate(const Vector& x) const final { return exact.Evaluate(x); }
  absl::StatusOr<Vector> HessianTimes(const Vector& /*x*/, const Vector& /*v*/) const final {
    return absl::InternalError("there is no Hessian");
  }
  bool has_exact_hessian() const final { return false; }

  HostObjective exact;
};

Solution FitWithin(const Function& function, int size, std::vector<Bounded> runs, int seed) {
  SearchOptions options = {.seed = static_cast<uint64_t>(seed), .bounds = {std::move(runs)}};
  for (const Bounded& run : options.bounds.runs) {
    if (run.radial) options.bounds.reflections.push_back({run.offset});  // A lone correlation.
  }
  return Minimize(GradientsOnly(ObjectiveOf(function)), Drawn(size), options).value();
}

// Of 6 groups of 5 rows, with the grand mean 3 and the given mean squares, all in `unit`s. The
// variables are the mean and the logarithms of the groups' and the rows' deviations.
Function OneWay(double between, double within, double unit) {
  return [=](const Duals& x) {
    const Dual rows = Exp(2 * x[2]);
    const Dual means = rows + 5 * Exp(2 * x[1]);
    return 0.5 * (24 * Log(rows) + 24 * within * unit * unit / rows + 6 * Log(means) +
                  (6 * between * unit * unit + 30 * Square(x[0] - 3 * unit)) / means);
  };
}

// Of 20 groups that each estimate two effects with unit errors, and whose estimates have the second
// moments a, b and c. The variables are two log deviations, and a correlation's free number. They
// are in other `unit`s, and of a first effect that lacks `shift` times the second.
Function TwoEffects(double a, double b, double c, double unit = 1, double shift = 0) {
  return [=](const Duals& x) {
    const Dual apart = Exp(x[1]) / unit * Pow(1 + Square(x[2]), -0.5), along = apart * x[2];
    const Dual shifted = Exp(x[0]) / unit + shift * along;
    const Dual first = 1 + Square(shifted) + Square(shift * apart);
    const Dual second = 1 + Square(along) + Square(apart);
    const Dual both = shifted * along + shift * Square(apart);
    const Dual determinant = first * second - Square(both);
    return 10 * (Log(determinant) + (a * second - 2 * b * both + c * first) / determinant);
  };
}

TEST(Differences, GiveTheErrorsOfTheExactHessianInAnyUnits) {
  for (int seed = 0; seed < 5; ++seed) {
    Table table = MakeTable(400, 7, seed);
    table.x.col(1).array() = 2000 + 5 * table.x.col(1).array();
    table.x.col(2) *= 1e6;
    table.x.col(3) *= 1e-4;
    const HostObjective exact = Regression(kLogistic, table);
    const Solution expected = Minimize(exact, Drawn(7)).value();
    const Solution found = Minimize(GradientsOnly(exact), Drawn(7)).value();
    ASSERT_EQ(found.outcome, Outcome::kConverged) << seed;
    const Vector errors = ErrorsOf(expected);
    EXPECT_LT((found.point.x - expected.point.x).cwiseQuotient(errors).norm(), 1e-6) << seed;
    EXPECT_LT((ErrorsOf(found) - errors).cwiseQuotient(errors).norm(), 1e-4) << seed;
  }
}

// The first stride moves the exponent by about 100, which overstates the curvature by 1e41.
TEST(Differences, RecoverFromAStrideThatIsFarTooLong) {
  constexpr double kRate = 1e7;
  const auto gradient_along = [](double stride) {
    return std::optional(std::vector{kRate * std::exp(kRate * ((1 + stride) - 1))});
  };
  const auto product =
      laplace::ProductByDifferences(gradient_along, {1.0}, {1.0}, 1e4, {1e-3, 0.01});
  ASSERT_TRUE(product.has_value());
  EXPECT_NEAR(product->at(0) / (kRate * kRate), 1, 1e-3);
}

TEST(Differences, SeeThatOnlyTheSumOfTwoVariancesIsDetermined) {
  const Function sum = [](const Duals& x) {
    const Dual variance = Exp(2 * x[0]) + Exp(2 * x[1]);
    return 500 * (Log(variance) + 7 / variance);
  };
  for (int seed = 0; seed < 10; ++seed) {
    const Solution found = FitWithin(sum, 2, {{0}, {1}}, seed);
    EXPECT_EQ(found.outcome, Outcome::kSingular) << seed;
  }
}

TEST(Bounds, AVarianceOfZeroIsAResult) {
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const double unit = std::pow(10, seed - 4);
    const Solution found = FitWithin(OneWay(0.5, 2, unit), 3, {{1}, {2}}, seed);
    ASSERT_EQ(found.outcome, Outcome::kConverged);
    EXPECT_THAT(found.on_bound, ElementsAre(1));
    EXPECT_THAT(found.at_plus_infinity, IsEmpty());
    const double pooled = (24 * 2 + 6 * 0.5) / 30;
    EXPECT_NEAR(found.point.x[0] / unit, 3, 1e-8);
    EXPECT_EQ(std::exp(found.point.x[1]), 0);
    EXPECT_NEAR(std::exp(found.point.x[2]) / unit, std::sqrt(pooled), 1e-7);
    EXPECT_NEAR(ErrorsOf(found)[0] / unit, std::sqrt(pooled / 30), 1e-5);
    EXPECT_EQ(found.uncertainty.loose.cols(), 1);
  }
}

// The function fails at a standard deviation of exactly zero, and its plateau may begin anywhere.
TEST(Bounds, TheSideOfAPlateauIsToldInAnyUnits) {
  for (const double sign : {1, -1}) {
    for (const double shift : {-25, 0, 25}) {
      const Function loss = [=](const Duals& x) {
        return x[1].value < -100 ? Dual(NAN) : 5 + Square(x[0]) + Softplus(sign * (shift - x[1]));
      };
      const SearchOptions options = {.bounds = {{{1}}}};
      const Solution found =
          Minimize(ObjectiveOf(loss), Eigen::Vector2d(1, shift), options).value();
      ASSERT_THAT(found.on_bound, ElementsAre(1)) << sign << " " << shift;
      EXPECT_EQ(found.at_plus_infinity.size(), sign > 0 ? 1 : 0) << sign << " " << shift;
    }
  }
}

TEST(Bounds, ASmallVarianceIsNotTakenForZero) {
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const double unit = std::pow(10, seed - 4);
    const Solution found = FitWithin(OneWay(2.05, 2, unit), 3, {{1}, {2}}, seed);
    ASSERT_EQ(found.outcome, Outcome::kConverged);
    EXPECT_THAT(found.on_bound, IsEmpty());
    EXPECT_NEAR(std::exp(found.point.x[1]) / unit, 0.1, 1e-6);
  }
}

// The best covariance is the moments less the errors', with any negative eigenvalue set to zero.
TEST(Bounds, ACovarianceOfLowerRankIsFoundFromAnyStart) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const double sign = seed % 2 == 0 ? 1 : -1;
    // The eigenvalues are 5 and 0.5, and the first has the direction (0.1, 0.995).
    const double u = 0.1, v = sign * std::sqrt(0.99);
    const Function loss = TwoEffects(0.5 + 4.5 * u * u, 4.5 * u * v, 0.5 + 4.5 * v * v);
    const Solution found = FitWithin(loss, 3, {{0}, {1}, {2, 1, true}}, seed);
    ASSERT_EQ(found.outcome, Outcome::kConverged);
    EXPECT_THAT(found.on_bound, ElementsAre(2));
    EXPECT_NEAR(found.point.value, 10 * (std::log(5) + 1.5), 1e-7);
    EXPECT_NEAR(std::exp(found.point.x[0]), 2 * u, 1e-5);
    EXPECT_GT(sign * found.point.x[2], 1000);
  }
}

TEST(Bounds, AnEarlyStopOnABoundIsNotFinal) {
  for (int seed = 0; seed < 60; ++seed) {
    const double unit = std::pow(100, seed % 5), shift = std::pow(-30, seed % 3) - 1;
    const Function loss = TwoEffects(4, 0.4, 6, unit, shift);
    const Solution found = FitWithin(loss, 3, {{0}, {1}, {2, 1, true}}, seed);
    EXPECT_NEAR(found.point.value, 10 * (std::log(4 * 6 - 0.4 * 0.4) + 2), 1e-7) << seed;
  }
}

TEST(Bounds, EffectsWithNoVarianceLeaveTheirCorrelationOpen) {
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const Solution found = FitWithin(TwoEffects(0.7, 0.1, 0.6), 3, {{0}, {1}, {2, 1, true}}, seed);
    ASSERT_EQ(found.outcome, Outcome::kConverged);
    EXPECT_THAT(found.on_bound, ElementsAre(0, 1, 2));
    EXPECT_NEAR(found.point.value, 13, 1e-10);
  }
}

TEST(Bounds, AVarianceThatNothingUsesIsNotOnItsBound) {
  const Function loss = [](const Duals& x) { return Square(x[0] - 1) + 5; };
  const Solution found = FitWithin(loss, 2, {{1}}, 0);
  EXPECT_EQ(found.outcome, Outcome::kSingular);
  EXPECT_THAT(found.suspects, ElementsAre(1));
}

TEST(Bounds, WithNoVariablesTheValueIsTheResult) {
  const HostObjective constant([](const Vector&) { return Point{.value = 4}; }, nullptr);
  const Solution found = Minimize(constant, Vector()).value();
  EXPECT_EQ(found.outcome, Outcome::kConverged);
  EXPECT_EQ(found.point.value, 4);
}

}  // namespace
}  // namespace gradport::inference
